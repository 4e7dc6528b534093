#include "Dialect/PPL/Transforms/Simplify/Tabulator.h"

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Work.h"
#include "Tensor/Graph/AxisFlow.h"
#include "Tensor/Graph/Batching.h"
#include "ppl/Tensor/Operations.h"

#include <utility>

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

/// A new gather must save more than it costs, since the old one may have other users.
static constexpr double margin = 1.25;

int64_t Tabulator::Lookup::entries() const { return peekCount(tableShape(Integers(axis + 1, 1))); }

Shape Tabulator::Lookup::spliced(Integers sizes, const Integers &replacement) const {
  sizes.insert(sizes.erase(sizes.begin() + axis), replacement.begin(), replacement.end());
  return Shape(sizes);
}

Shape Tabulator::Lookup::tableShape(const Integers &sizes) const {
  Integers ofKeys;
  for (const Key &key : keys)
    ofKeys.push_back(key.first);
  return spliced(sizes, ofKeys);
}

int64_t Tabulator::Lookup::moved(int64_t other) const {
  return other > axis ? other + std::ssize(keys) - 1 : other;
}

Integers Tabulator::Lookup::moved(const Integers &axes) const {
  Integers result;
  for (int64_t next : axes)
    for (int64_t at = moved(next); at < moved(next + 1); ++at)
      result.push_back(at);
  return result;
}

const Tabulator::Lookup *Tabulator::lookupOf(const Tensor &x) const {
  auto found = lookups_.find(rawNode(x));
  return found == lookups_.end() ? nullptr : &found->second;
}

std::optional<Tabulator::Lookup> Tabulator::fromGather(const Tensor &tensor,
                                                       const std::vector<Tensor> &operands) {
  const Tensor &table = operands[0];
  const Tensor &index = operands[1];
  int64_t along = rawNode(tensor)->attributes[0];
  std::optional<int64_t> axis = onlyAxis(sizesOf(index));
  if (dependsOnLatent(index) || !axis || (*axis != along && !isStaticOne(table.size(*axis))))
    return std::nullopt;
  const Tensor &source = is(index, Op::Reshape) ? operand(index) : index;
  auto [position, isNew] = indexPositions_.try_emplace(rawNode(source), indices_.size());
  if (isNew)
    indices_.emplace_back(flatten(source), LocationScope::current());
  return Lookup{
      *axis, {{table.size(along).peek(), position->second}}, transpose(table, along, *axis)};
}

std::optional<Tabulator::Lookup> Tabulator::throughElementwise(const Tensor &tensor,
                                                               std::vector<Tensor> operands) const {
  const Node &node = *rawNode(tensor);
  Lookup result;
  for (const Tensor &x : node.operands)
    if (const Lookup *own = lookupOf(x)) {
      int64_t axis = own->axis + tensor.rank() - x.rank();
      if (!result.keys.empty() && axis != result.axis)
        return std::nullopt;
      result.axis = axis;
      std::vector<Key> keys;
      std::ranges::set_union(result.keys, own->keys, std::back_inserter(keys));
      result.keys = keys;
      result.work += own->work;
      if (result.entries() >= tensor.size(axis).peek())
        return std::nullopt;
    }
  if (result.keys.empty())
    return std::nullopt;

  for (size_t i = 0; i < operands.size(); ++i) {
    const Lookup *own = lookupOf(node.operands[i]);
    Integers sizes = padded(sizesOf(operands[i]), tensor.rank());
    if (!own && sizes[result.axis] != 1)
      return std::nullopt;
    Integers ofKeys;
    for (const Key &key : result.keys)
      ofKeys.push_back(own && std::ranges::binary_search(own->keys, key) ? key.first : 1);
    if (operands[i].rank() > 0)
      operands[i] = reshape(own ? own->table : operands[i], result.spliced(sizes, ofKeys));
  }
  result.table = reapply(node, std::move(operands));
  return result;
}

/// Applies a view or a reduction to a lookup's table. Nothing unless it keeps the axis of rows.
std::optional<Tabulator::Lookup> Tabulator::throughStructure(const Tensor &tensor, Lookup x) {
  const Node &node = *rawNode(tensor);
  if (node.op->kind != OpKind::View && node.op->kind != OpKind::Reduction)
    return std::nullopt;
  const std::optional<int64_t> axis = axisAfter(node, 0, x.axis);
  if (!axis)
    return std::nullopt;
  const Lookup before = x;
  x.axis = *axis;
  std::vector<Tensor> operands = node.operands;
  operands[0] = x.table;
  x.table = applyRearranged(node, std::move(operands), x.tableShape(sizesOf(tensor)),
                            [&](int64_t own) { return before.moved(Integers{own}); });
  return x;
}

Tensor Tabulator::entryOfEachRow(const Lookup &lookup) const {
  // Each index goes through a gather, since arithmetic alone would hide one that is out of range.
  Tensor entry = 0;
  for (auto [size, position] : lookup.keys) {
    const auto &[index, location] = indices_[position];
    LocationScope scope(location);
    entry = apply(Op::Gather, {arange(size), index}, {0}) + entry * size;
  }
  return entry;
}

Tensor Tabulator::gatherRows(const Lookup &lookup, Integers sizes) const {
  Integers ofIndex(sizes.size(), 1);
  ofIndex[lookup.axis] = std::exchange(sizes[lookup.axis], lookup.entries());
  return gather(reshape(lookup.table, Shape(sizes)), lookup.axis,
                reshape(entryOfEachRow(lookup), Shape(ofIndex)));
}

Tensor Tabulator::sumByCounts(const Lookup &lookup, const Integers &axes, int64_t rank) const {
  Tensor counts = scatterAdd(zeros({lookup.entries()}), 0, entryOfEachRow(lookup), 1.0);
  return sum(mulOrZero(reshape(counts, lookup.tableShape(Integers(rank, 1))), lookup.table),
             lookup.moved(axes));
}

Tensor Tabulator::rebuild(const Tensor &tensor, std::vector<Tensor> operands) {
  if (operands.empty())
    return tensor;
  const Node &node = *rawNode(tensor);
  // With open sizes there is no telling whether the table is shorter than the rows.
  if (isOpen(node.shape) ||
      std::ranges::any_of(node.operands, [](const Tensor &x) { return isOpen(x.shape()); }))
    return withOperands(tensor, std::move(operands));
  const Lookup *first = lookupOf(node.operands[0]);
  if (counts_ && first && node.op == Op::Sum && node.dtype == DType::Real &&
      dependsOnLatent(tensor) && std::ranges::count(node.attributes, first->axis) > 0)
    return sumByCounts(*first, node.attributes, operands[0].rank());

  std::optional<Lookup> lookup;
  if (node.op == Op::Gather)
    lookup = fromGather(tensor, operands);
  else if (node.op->kind == OpKind::Elementwise)
    lookup = throughElementwise(tensor, operands);
  else if (first)
    lookup = throughStructure(tensor, *first);

  if (lookup && lookup->entries() < tensor.size(lookup->axis).peek()) {
    lookup->work += workOf(tensor);
    lookups_.emplace(&node, *lookup);
    // Users that are lookups too take the table, so only the last of a chain keeps its gather.
    double saved = lookup->work * (1 - static_cast<double>(lookup->entries()) /
                                           static_cast<double>(tensor.size(lookup->axis).peek()));
    if (node.op->kind != OpKind::View &&
        saved > margin * workOf(Op::Gather) * static_cast<double>(peekCount(node.shape)))
      return gatherRows(*lookup, sizesOf(tensor));
  }
  return withOperands(tensor, std::move(operands));
}

} // namespace ppl::ir
