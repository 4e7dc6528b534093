#pragma once

// Looking at tensor graphs. Integers are the sizes of static shapes, and Extents those of any.

#include "Tensor/Extent.h"
#include "Tensor/Graph/Primitive.h"
#include "Tensor/Graph/Walks.h"

#include <algorithm>
#include <numeric>

namespace ppl::ir::patterns {

using Integers = std::vector<int64_t>;
using ppl::detail::Extents;
using ppl::detail::Op;
using ppl::detail::product;
using ppl::detail::rawNode;

inline bool is(const Tensor &x, Op op) { return rawNode(x)->op == op; }
inline bool isA(const Tensor &x, ppl::detail::OpKind kind) { return rawNode(x)->op->kind == kind; }
inline const Tensor &operand(const Tensor &x, size_t i = 0) { return rawNode(x)->operands[i]; }
inline bool same(const Tensor &a, const Tensor &b) { return rawNode(a) == rawNode(b); }
inline Integers sizesOf(const Tensor &x) { return x.shape().peek(); }
inline const Tensor &unbroadcast(const Tensor &x) { return is(x, Op::Broadcast) ? operand(x) : x; }

/// The operation of x on these operands, which is x itself if they are its own.
inline Tensor withOperands(const Tensor &x, std::vector<Tensor> operands) {
  return std::ranges::equal(operands, rawNode(x)->operands, same)
             ? x
             : ppl::detail::reapply(*rawNode(x), std::move(operands));
}

/// Rebuilds graphs with other tensors in the place of some.
class Substituter : public ppl::detail::GraphRewriter {
  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override {
    return withOperands(tensor, std::move(operands));
  }
};

inline int64_t product(std::span<const int64_t> sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies<>());
}

/// Sizes with ones in front, to make up a rank.
template <class Sizes>
Sizes padded(Sizes sizes, size_t rank) {
  sizes.insert(sizes.begin(), rank - sizes.size(), 1);
  return sizes;
}

/// The one axis whose size is not 1, if there is just one.
template <class Sizes>
std::optional<int64_t> onlyAxis(const Sizes &sizes) {
  auto isLong = [](const auto &size) { return size != 1; };
  if (std::ranges::count_if(sizes, isLong) != 1)
    return std::nullopt;
  return std::ranges::find_if(sizes, isLong) - sizes.begin();
}

} // namespace ppl::ir::patterns
