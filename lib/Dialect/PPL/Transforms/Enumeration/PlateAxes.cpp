#include "Dialect/PPL/Transforms/Enumeration/PlateAxes.h"

#include "Tensor/Regions/Recurrence.h"

#include <algorithm>
#include <utility>

namespace ppl::ir {

using namespace ppl::detail;

namespace {

using Reject = std::function<void(const PlateAxis &)>;

std::optional<int64_t> throughReshape(const Shape &from, const Shape &to, int64_t axis) {
  // The same axis has as many elements before it. Open sizes all count as one prime.
  auto countBefore = [](const Shape &shape, int64_t end) {
    double count = 1;
    for (const Size &size : shape.first(end))
      count *= size.peek() == Size::unknown ? 8191 : static_cast<double>(size.peek());
    return count;
  };
  for (int64_t candidate = 0; candidate < to.rank(); ++candidate)
    if (to[candidate].peek() == from[axis].peek() &&
        countBefore(to, candidate) == countBefore(from, axis))
      return candidate;
  return std::nullopt;
}

/// The axis of a node that keeps the elements along an axis of an operand apart, if there is one.
std::optional<int64_t> follow(const Node &node, size_t operand, int64_t axis) {
  const Shape &from = node.operands[operand].shape();
  const std::vector<int64_t> &attributes = node.attributes;
  auto keptIf = [&](bool condition) { return condition ? std::optional(axis) : std::nullopt; };
  if (primitive(node.op).kind == OpKind::Elementwise || node.op == Op::Broadcast ||
      node.op == Op::Routine)
    return axis + node.shape.rank() - from.rank();
  if (primitive(node.op).kind == OpKind::Reduction) {
    auto after = std::ranges::lower_bound(attributes, axis);
    if (after != attributes.end() && *after == axis)
      return std::nullopt;
    return axis - (after - attributes.begin());
  }
  bool isBatch = axis < from.rank() - 2 && axis < node.shape.rank();
  switch (node.op) {
  case Op::Reshape:
    return throughReshape(from, node.shape, axis);
  case Op::Transpose:
    return std::ranges::find(attributes, axis) - attributes.begin();
  case Op::Gather:
    return keptIf(operand == 1 || axis != attributes[0]);
  case Op::ScatterAdd:
    return keptIf(axis != attributes[0] && !isStaticOne(node.shape[axis]));
  case Op::Slice:
  case Op::Assemble:
  case Op::Cumsum:
    return keptIf(axis != attributes[0]);
  case Op::Matmul:
    return keptIf(isBatch || axis == from.rank() - 2 + static_cast<int64_t>(operand));
  case Op::SolveTriangular:
    return keptIf(isBatch || (operand == 1 && axis == from.rank() - 1));
  case Op::InverseForm:
    return keptIf(isBatch || (operand != 1 && axis == from.rank() - 1));
  default:
    return keptIf(isBatch);
  }
}

void add(PlateAxes &all, const PlateAxis &next, const Reject &reject) {
  auto same = std::ranges::find(all, next.plate, &PlateAxis::plate);
  if (same == all.end())
    all.push_back(next);
  else if (same->axis != next.axis)
    reject(next);
}

PlateAxes shifted(PlateAxes axes, int64_t by, const Reject &reject) {
  for (PlateAxis &own : axes)
    if ((own.axis += by) < 0)
      reject(own);
  return axes;
}

PlateAxes throughRecurrence(const Node &node, const std::vector<PlateAxes> &operands,
                            const Reject &reject) {
  const Body &body = *node.body;
  PlateAxes carry = operands[0];
  for (size_t before = SIZE_MAX; std::exchange(before, carry.size()) != carry.size();) {
    std::unordered_map<const Node *, PlateAxes> known{{rawNode(body.carry), carry}};
    for (size_t i = 0; i < body.inputs.size(); ++i)
      known[rawNode(body.inputs[i])] = shifted(operands[Body::firstInput + i], -1, reject);
    for (const Tensor &tensor : topologicalOrder({&body.next, 1})) {
      std::vector<PlateAxes> inner;
      for (const Tensor &operand : rawNode(tensor)->operands)
        inner.push_back(known[rawNode(operand)]);
      if (!inner.empty())
        known[rawNode(tensor)] = followPlates(*rawNode(tensor), inner, reject);
    }
    for (const PlateAxis &next : known[rawNode(body.next)])
      add(carry, next, reject);
  }
  return shifted(carry, 1, reject);
}

} // namespace

PlateAxes followPlates(const Node &node, const std::vector<PlateAxes> &operands,
                       const Reject &reject) {
  if (node.op == Op::Recurrence)
    return throughRecurrence(node, operands, reject);
  PlateAxes all;
  for (size_t i = 0; i < operands.size(); ++i)
    for (const PlateAxis &own : operands[i]) {
      if (std::optional<int64_t> axis = follow(node, i, own.axis))
        add(all, {own.plate, *axis, own.variable}, reject);
      else
        reject(own);
    }
  return all;
}

} // namespace ppl::ir
