#include "Dialect/PPL/Transforms/Simplify/Constants.h"

#include "Tensor/Extent.h"
#include "Tensor/Graph/Walks.h"

#include <algorithm>

namespace ppl::ir {

using namespace ppl::detail;

/// In elements. The values stay in memory for as long as the pass runs.
static constexpr int64_t largestKnown = int64_t{1} << 22;

bool Constants::isKnown(const Tensor &x) {
  if (dependsOnLatent(x))
    return false;
  auto hasEntry = [&](const Node &node) { return entries_.contains(&node); };
  auto known = [&](const Tensor &operand) { return entries_.at(rawNode(operand)).isKnown; };
  for (const Tensor &tensor : topologicalOrder({&x, 1}, hasEntry)) {
    const Node &node = *rawNode(tensor);
    if (node.op == Op::Constant)
      entries_[&node] = {tensor, true, tensor};
    else
      entries_[&node] = {tensor, !node.operands.empty() && peekCount(node.shape) <= largestKnown &&
                                     std::ranges::all_of(node.operands, known)};
  }
  return known(x);
}

Tensor Constants::valueOf(const Tensor &x) {
  if (!isKnown(x))
    return {};
  Deferral now(false);
  auto hasValue = [&](const Node &node) { return entries_.at(&node).value.defined(); };
  try {
    for (const Tensor &tensor : topologicalOrder({&x, 1}, hasValue)) {
      std::vector<Tensor> operands;
      for (const Tensor &operand : rawNode(tensor)->operands)
        operands.push_back(entries_.at(rawNode(operand)).value);
      entries_.at(rawNode(tensor)).value = reapply(*rawNode(tensor), std::move(operands));
    }
  } catch (const Error &) {
    // Bind meets the same error, after the checks that may explain it.
    entries_.at(rawNode(x)).isKnown = false;
  }
  return entries_.at(rawNode(x)).value;
}

std::optional<double> Constants::startOf(const Tensor &x, double step) {
  Tensor value = valueOf(x);
  if (!value.defined() || rawNode(value)->count == 0)
    return std::nullopt;
  const Node &node = *rawNode(value);
  for (int64_t i = 1; i < node.count; ++i)
    if (node.asReal(i) != node.asReal(i - 1) + step)
      return std::nullopt;
  return node.asReal(0);
}

std::optional<int64_t> Constants::flippedAxis(const Tensor &x) {
  const Node &node = *rawNode(x);
  if (node.op != Op::Gather || isOpen(node.shape) || isOpen(node.operands[0].shape()))
    return std::nullopt;
  const int64_t axis = node.attributes[0], length = node.shape[axis].peek();
  const bool flips = node.operands[0].shape().peek() == node.shape.peek() &&
                     node.operands[1].size(axis).peek() == length &&
                     peekCount(node.operands[1].shape()) == length &&
                     startOf(node.operands[1], -1) == static_cast<double>(length - 1);
  return flips ? std::optional(axis) : std::nullopt;
}

} // namespace ppl::ir
