#pragma once

// Common subexpressions. Two tensors compute the same if they apply one operation to operands that
// do. Constants must have the same bits, and entries of the data the same key. Any other leaf
// equals only itself.

#include "Tensor/Graph/Node.h"

#include <unordered_map>

namespace ppl::detail {

/// Whether two nodes would compute the same from the same operands.
bool isSameOperation(const Node &a, const Node &b);
bool computeTheSame(const Tensor &a, const Tensor &b);

/// Picks one tensor to represent all that compute the same: the first that it is shown.
class Interner {
public:
  /// The representative of x. No tensor is visited twice, and none is made.
  Tensor operator()(const Tensor &x);
  /// The same without a walk, for a tensor whose operands are representatives.
  Tensor ofTop(const Tensor &x);
  /// Those of the results of a body, where its parameters stand for other tensors. It forgets what
  /// the parameters of an earlier body stood for.
  std::vector<const Node *> ofBody(const Body &body, std::span<const Tensor> arguments);

private:
  using Operands = std::vector<const Node *>;
  Tensor find(const Tensor &x, Operands operands);

  /// By their hashes, the representatives, each with those of its operands.
  std::unordered_multimap<size_t, std::pair<Tensor, Operands>> classes_;
  /// Holds each tensor too, so that its address is not reused.
  std::unordered_map<const Node *, std::pair<Tensor, Tensor>> representatives_;
};

} // namespace ppl::detail
