#include "Tensor/Graph/AxisFlow.h"

#include "Tensor/Graph/Primitive.h"
#include "Tensor/Regions/Carries.h"

#include <algorithm>

namespace ppl::detail {

namespace {

/// Returns whether the axis is new. One thing cannot lie along two axes of a tensor.
bool add(TrackedAxes &all, const TrackedAxis &next, const OnMixing &onMixing) {
  const auto same = std::ranges::find(all, next.tag, &TrackedAxis::tag);
  if (same == all.end()) {
    all.push_back(next);
    return true;
  }
  if (same->axis != next.axis)
    onMixing(next);
  return false;
}

/// The axes of `from` in a tensor that has more or fewer axes in front, such as that of the steps.
TrackedAxes realigned(const TrackedAxes &axes, const Tensor &from, const Tensor &to,
                      const OnMixing &onMixing) {
  TrackedAxes kept;
  for (TrackedAxis own : axes)
    if ((own.axis += rawNode(to)->shape.rank() - rawNode(from)->shape.rank()) < 0)
      onMixing(own);
    else
      kept.push_back(own);
  return kept;
}

/// A carry has the axes of its first value, and all that any number of steps brings to it.
TrackedAxes throughLoop(const Node &node, const std::vector<TrackedAxes> &operands,
                        const OnMixing &onMixing) {
  const Body &body = *node.body;
  const size_t carries = carryCount(node);
  std::vector<TrackedAxes> parameters;
  for (size_t i = Body::firstOperand; i < operands.size(); ++i)
    parameters.push_back(
        realigned(operands[i], node.operands[i], body.parameters[parameters.size()], onMixing));
  std::vector<TrackedAxes> next;
  for (bool grows = true; std::exchange(grows, false);) {
    next = followAxes(body, parameters, onMixing);
    for (size_t i = 0; i < carries; ++i)
      for (const TrackedAxis &own : next[i])
        grows |= add(parameters[i], own, onMixing);
  }
  // The results follow those of the body. Any further ones are a count, and then follow them again.
  std::copy_n(parameters.begin(), carries, next.begin());
  TrackedAxes all;
  for (size_t i = 0; i < node.results.size(); ++i)
    if (const size_t at = i % (next.size() + 1); at < next.size())
      for (TrackedAxis own : realigned(next[at], body.results[at], node.results[i], onMixing))
        all.push_back({own.tag, own.axis, own.origin, i});
  return all;
}

} // namespace

std::optional<int64_t> axisAfter(const Node &node, size_t operand, int64_t axis) {
  return ruleOf(node.op, &Primitive::axis, "map of axes")(node, operand, axis);
}

std::optional<int64_t> axisBefore(const Node &node, size_t operand, int64_t axis) {
  for (int64_t own = 0; own < node.operands[operand].rank(); ++own)
    if (axisAfter(node, operand, own) == axis)
      return own;
  return std::nullopt;
}

TrackedAxes followAxes(const Node &node, const std::vector<TrackedAxes> &operands,
                       const OnMixing &onMixing) {
  if (!node.results.empty())
    return throughLoop(node, operands, onMixing);
  if (node.op->has(IsFirstOperand))
    return operands[0];
  TrackedAxes all;
  for (size_t i = 0; i < operands.size(); ++i)
    for (const TrackedAxis &own : operands[i]) {
      if (node.op == Op::Result) {
        if (std::cmp_equal(own.result, node.attributes[0]))
          all.push_back({own.tag, own.axis, own.origin});
      } else if (const std::optional<int64_t> axis = axisAfter(node, i, own.axis)) {
        add(all, {own.tag, *axis, own.origin}, onMixing);
      } else {
        onMixing(own);
      }
    }
  return all;
}

std::vector<TrackedAxes> followAxes(const Body &body, const std::vector<TrackedAxes> &parameters,
                                    const OnMixing &onMixing) {
  std::unordered_map<const Node *, TrackedAxes> known;
  for (size_t i = 0; i < parameters.size(); ++i)
    known[rawNode(body.parameters[i])] = parameters[i];
  auto axesOf = [&](std::span<const Tensor> tensors) {
    std::vector<TrackedAxes> axes;
    for (const Tensor &x : tensors)
      axes.push_back(known[rawNode(x)]);
    return axes;
  };
  for (const Tensor &x : body.graph())
    known[rawNode(x)] = followAxes(*rawNode(x), axesOf(rawNode(x)->operands), onMixing);
  return axesOf(body.results);
}

} // namespace ppl::detail
