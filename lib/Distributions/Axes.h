#pragma once

// Small tools for batch and event axes. None of them converts a Size to a number.

#include "ppl/Tensor/Operations.h"

#include <limits>

namespace ppl::detail {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

Tensor asReal(const Tensor &x);
Tensor asBool(const Tensor &x);

/// Whether x has numbers that no data, variable or latent can change.
bool isConstant(const Tensor &x);
/// Whether a boolean is constant, and true throughout.
bool isAlwaysTrue(const Tensor &condition);

/// The shape that both broadcast to, if there is one.
std::optional<Shape> tryBroadcast(const Shape &a, const Shape &b);

/// Adds `count` axes of size 1 at the end. A scalar, which broadcasts anyway, stays one.
Tensor withTrailingAxes(Tensor x, int64_t count);
/// all() over the last `count` axes, or as many as there are.
Tensor allOfLast(const Tensor &condition, int64_t count);
Tensor sumOfLast(const Tensor &x, int64_t count);

/// Puts a zero in front of the last axis, or behind it.
Tensor prependZero(const Tensor &x);
Tensor appendZero(const Tensor &x);
/// Shifts the last axis by one place, so each element gets its predecessor and the first gets 0.
Tensor predecessors(const Tensor &x);

} // namespace ppl::detail
