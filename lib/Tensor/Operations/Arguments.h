#pragma once

// Checking and aligning the arguments of an operation. A check throws an ErrorKind::ShapeMismatch
// that names the call.

#include "Tensor/Graph/Node.h"

#include <string_view>

namespace ppl::detail {

void requireRank(const Tensor &x, int64_t rank, std::string_view call);
void requireSquare(const Tensor &x, std::string_view call);
/// That `a` has a column for each row of `b`, which may be a vector, and that their batches
/// broadcast together.
void requireProduct(const Shape &a, const Shape &b, std::string_view call);
/// That the last axis exists and is not empty.
void requireSeries(const Tensor &x, std::string_view call);

/// An axis of x, counted from zero.
int64_t axisOf(const Tensor &x, int64_t axis, std::string_view call);

/// The shape that the axes before the last `core` of each of `shapes` broadcast to.
Shape commonBatch(const std::vector<Shape> &shapes, int64_t core, std::string_view call);
/// x as reals, with that batch.
Tensor inBatch(const Tensor &x, const Shape &batch, int64_t core);
/// Applies a function of each column to a batch of matrices, as if they were one wide matrix.
Tensor asColumns(const Tensor &x, const std::function<Tensor(const Tensor &)> &function);

/// Whether a <= b now or, with open sizes, may be. Nothing is noted, but code for open lengths then
/// requires it.
bool mayBeAtMost(const Size &a, const Size &b);

} // namespace ppl::detail
