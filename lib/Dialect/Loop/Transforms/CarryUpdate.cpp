#include "Dialect/Loop/Transforms/CarryUpdate.h"

#include "Dialect/Loop/Transforms/Steps.h"

namespace ppl::loop {

using namespace ppl::detail;

namespace {

/// Each element of a sparse change has steps of its own, since it may meet another.
constexpr int64_t mostElements = 8;
constexpr int mostChanges = 6;

std::optional<CarryUpdate::Shift> shiftOf(const Tensor &previous, const Tensor &window) {
  const Node &next = nodeOf(window);
  if (next.op != Op::Assemble || (next.operands.size() > 3 && !Steps::tiles(next)))
    return std::nullopt;
  const int64_t axis = next.attributes[0];
  for (size_t i = 1; i < next.operands.size(); i += 2) {
    const Node &part = nodeOf(next.operands[i]);
    if (part.op != Op::Slice || part.attributes[0] != axis ||
        rawNode(part.operands[0]) != rawNode(previous))
      continue;
    const int64_t distance = Size(part.operands[1]).peek() - Size(next.operands[i + 1]).peek();
    if (distance != 0 && part.shape[axis].peek() + std::abs(distance) == next.shape[axis].peek())
      return CarryUpdate::Shift{window, axis, i, distance};
  }
  return std::nullopt;
}

bool isSparse(const Node &term) {
  if (term.op != Op::ScatterAdd || isOpen(term.operands[0].shape()))
    return false;
  const int64_t axis = term.attributes[0], elements = term.operands[0].size(axis).peek();
  return elements <= mostElements && elements < term.shape[axis].peek();
}

/// Recurses at most `changes` deep.
std::optional<CarryUpdate> match(const Tensor &previous, const Tensor &next, int changes) {
  const Node &node = nodeOf(next);
  if (&node == rawNode(previous))
    return CarryUpdate{};
  if (isOpen(node.shape) || extentsOf(next) != extentsOf(previous))
    return std::nullopt;
  if (const auto shift = shiftOf(previous, next))
    return CarryUpdate{shift};
  const size_t sides = changes == 0 ? 0 : node.op == Op::Add ? 2 : node.op == Op::Sub;
  for (size_t side = 0; side < sides; ++side) {
    const Tensor &term = node.operands[1 - side];
    const bool sparse = isSparse(nodeOf(term));
    if (auto update = match(previous, node.operands[side], changes - 1);
        update && (sparse || update->shift)) {
      update->changes.push_back({node.op, term, sparse});
      return update;
    }
  }
  return std::nullopt;
}

} // namespace

CarryUpdate CarryUpdate::of(const Carry &carry) {
  return match(carry.previous, carry.next, mostChanges).value_or(CarryUpdate());
}

} // namespace ppl::loop
