#include "Dialect/PPL/Transforms/Simplify/Tabulator.h"

#include "Dialect/PPL/Transforms/CheckedIndex.h"
#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Work.h"
#include "Tensor/Graph/AxisFlow.h"
#include "Tensor/Graph/Batching.h"
#include "ppl/Tensor/Operations.h"

#include <set>

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

/// A new gather must save more than it costs, since the old one may have other users.
static constexpr double margin = 1.25;

Integers Tabulator::Lookup::rowAxes() const {
  std::set<int64_t> axes;
  for (const Key &key : keys)
    axes.insert(key.axes.begin(), key.axes.end());
  return {axes.begin(), axes.end()};
}

int64_t Tabulator::Lookup::entries() const {
  int64_t count = 1;
  for (const Key &key : keys)
    count *= key.size;
  return count;
}

int64_t Tabulator::Lookup::rows(const Integers &sizes) const {
  int64_t count = 1;
  for (int64_t axis : rowAxes())
    count *= sizes[axis];
  return count;
}

Shape Tabulator::Lookup::tableShape(Integers sizes, const Integers &inPlace) const {
  const Integers axes = rowAxes();
  for (int64_t axis : axes)
    sizes[axis] = 1;
  sizes.insert(sizes.erase(sizes.begin() + axes[0]), inPlace.begin(), inPlace.end());
  return Shape(sizes);
}

const Tabulator::Lookup *Tabulator::lookupOf(const Tensor &x) const {
  auto found = lookups_.find(rawNode(x));
  return found == lookups_.end() ? nullptr : &found->second;
}

std::optional<Tabulator::Key> Tabulator::keyOf(const Tensor &index, int64_t size) {
  Integers axes, sizes;
  for (int64_t axis = 0; axis < index.rank(); ++axis)
    if (!isStaticOne(index.size(axis))) {
      axes.push_back(axis);
      sizes.push_back(index.size(axis).peek());
    }
  if (dependsOnLatent(index) || axes.empty())
    return std::nullopt;
  const Tensor &source = is(index, Op::Reshape) ? operand(index) : index;
  auto [position, isNew] = indexPositions_.try_emplace({rawNode(source), sizes}, indices_.size());
  if (isNew)
    indices_.emplace_back(reshape(source, Shape(sizes)), LocationScope::current());
  return Key{size, position->second, axes};
}

Tensor Tabulator::withLeadingKeys(const Lookup &lookup, const std::vector<Key> &keys) {
  const int64_t first = lookup.rowAxes()[0];
  Integers sizes;
  for (const Key &key : keys)
    sizes.push_back(std::ranges::binary_search(lookup.keys, key) ? key.size : 1);
  return reshape(transpose(unsqueeze(lookup.table, 0), 0, first + 1),
                 Shape(sizes) + lookup.table.shape().with(first, 1));
}

Tabulator::Lookup Tabulator::fromLeadingKeys(std::vector<Key> keys, const Tensor &table) {
  Integers order(table.rank());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(std::span(order).first(keys.size()), {}, [&](int64_t i) { return keys[i]; });
  std::ranges::sort(keys);
  Lookup lookup{std::move(keys)};
  const Tensor flat =
      reshape(permute(table, order),
              Shape{lookup.entries()} + table.shape().last(table.rank() - std::ssize(lookup.keys)));
  lookup.table = squeeze(transpose(flat, 0, lookup.rowAxes()[0] + 1), 0);
  return lookup;
}

std::optional<Tabulator::Lookup> Tabulator::fromGather(const Tensor &tensor,
                                                       const std::vector<Tensor> &operands) {
  const int64_t along = rawNode(tensor)->attributes[0];
  const std::optional<Key> key = keyOf(operands[1], operands[0].size(along).peek());
  if (!key)
    return std::nullopt;
  // A pick from the rows of a lookup adds a key to it.
  const Lookup *inner = lookupOf(operand(tensor));
  const bool picks = inner && std::ranges::count(inner->rowAxes(), along) == 0 &&
                     std::ranges::includes(inner->rowAxes(), key->axes) &&
                     !std::ranges::binary_search(inner->keys, *key) &&
                     inner->entries() * key->size < inner->rows(sizesOf(tensor));
  if (picks) {
    std::vector<Key> keys = inner->keys;
    const Tensor table = unsqueeze(withLeadingKeys(*inner, keys), 0);
    keys.insert(keys.begin(), *key);
    Lookup lookup = fromLeadingKeys(keys, transpose(table, 0, along + std::ssize(keys)));
    lookup.work = inner->work;
    return lookup;
  }
  auto hasOneRow = [&](int64_t axis) {
    return axis == along || isStaticOne(operands[0].size(axis));
  };
  if (!std::ranges::all_of(key->axes, hasOneRow))
    return std::nullopt;
  return Lookup{{*key}, transpose(operands[0], along, key->axes[0])};
}

std::optional<Tabulator::Lookup> Tabulator::throughElementwise(const Tensor &tensor,
                                                               std::vector<Tensor> operands) const {
  const Node &node = *rawNode(tensor);
  std::vector<std::optional<Lookup>> lookups;
  Lookup result;
  for (const Tensor &x : node.operands) {
    if (!lookupOf(x)) {
      lookups.emplace_back();
      continue;
    }
    Lookup &own = *lookups.emplace_back(*lookupOf(x));
    own.table = withRank(own.table, tensor.rank());
    for (Key &key : own.keys)
      for (int64_t &axis : key.axes)
        axis += tensor.rank() - x.rank();
    if (!result.keys.empty() && own.rowAxes() != result.rowAxes())
      return std::nullopt;
    std::vector<Key> keys;
    std::ranges::set_union(result.keys, own.keys, std::back_inserter(keys));
    result.keys = keys;
    result.work += own.work;
    if (result.entries() >= result.rows(sizesOf(tensor)))
      return std::nullopt;
  }
  if (result.keys.empty())
    return std::nullopt;

  for (size_t i = 0; i < operands.size(); ++i) {
    const std::optional<Lookup> &own = lookups[i];
    const Integers sizes = padded(sizesOf(operands[i]), tensor.rank());
    if (!own && result.rows(sizes) != 1)
      return std::nullopt;
    Integers ofKeys;
    for (const Key &key : result.keys)
      ofKeys.push_back(own && std::ranges::binary_search(own->keys, key) ? key.size : 1);
    if (operands[i].rank() > 0)
      operands[i] = reshape(own ? own->table : operands[i], result.tableShape(sizes, ofKeys));
  }
  result.table = reshape(reapply(node, std::move(operands)),
                         result.tableShape(sizesOf(tensor), {result.entries()}));
  return result;
}

/// Applies a view or a reduction to a lookup's table. Nothing unless it keeps the axes of rows.
std::optional<Tabulator::Lookup> Tabulator::throughStructure(const Tensor &tensor,
                                                             const Lookup &x) {
  const Node &node = *rawNode(tensor);
  if (node.op->kind != OpKind::View && node.op->kind != OpKind::Reduction)
    return std::nullopt;
  Lookup result = x;
  for (Key &key : result.keys)
    for (int64_t &axis : key.axes) {
      const std::optional<int64_t> after = axisAfter(node, 0, axis);
      if (!after)
        return std::nullopt;
      axis = *after;
    }
  // The entries are still along what was the first axis of rows.
  const int64_t entriesAt = *axisAfter(node, 0, x.rowAxes()[0]);
  std::vector<Tensor> operands = node.operands;
  operands[0] = x.table;
  const Shape shape = result.tableShape(sizesOf(tensor), {1}).with(entriesAt, x.entries());
  result.table = applyRearranged(node, std::move(operands), shape,
                                 [](int64_t axis) { return Integers{axis}; });
  result.table = transpose(result.table, entriesAt, result.rowAxes()[0]);
  if (std::ranges::is_sorted(result.keys))
    return result;
  Lookup sorted = result;
  std::ranges::sort(sorted.keys);
  sorted.table = fromLeadingKeys(result.keys, withLeadingKeys(sorted, result.keys)).table;
  return sorted;
}

Tensor Tabulator::entryOfEachRow(const Lookup &lookup) const {
  Tensor entry = 0;
  for (const Key &key : lookup.keys) {
    const auto &[index, location] = indices_[key.index];
    LocationScope scope(location);
    Integers order(index.rank()), sizes(lookup.table.rank(), 1);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int64_t axis) { return key.axes[axis]; });
    for (int64_t axis : order)
      sizes[key.axes[axis]] = index.size(axis).peek();
    entry = reshape(permute(checkedIndex(index, key.size), order), Shape(sizes)) + entry * key.size;
  }
  return entry;
}

Tensor Tabulator::sumByCounts(const Lookup &lookup, const Integers &axes) const {
  const Tensor counts =
      scatterAdd(zeros({lookup.entries()}), 0, flatten(entryOfEachRow(lookup)), 1.0);
  const Shape shape = lookup.tableShape(Integers(lookup.table.rank(), 1), {lookup.entries()});
  return sum(mulOrZero(reshape(counts, shape), lookup.table), axes);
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
      dependsOnLatent(tensor) && std::ranges::includes(node.attributes, first->rowAxes()))
    return sumByCounts(*first, node.attributes);

  std::optional<Lookup> lookup;
  if (node.op == Op::Gather)
    lookup = fromGather(tensor, operands);
  else if (node.op->kind == OpKind::Elementwise)
    lookup = throughElementwise(tensor, operands);
  else if (first)
    lookup = throughStructure(tensor, *first);

  if (lookup && lookup->entries() < lookup->rows(sizesOf(tensor))) {
    lookup->work += workOf(tensor);
    lookups_.emplace(&node, *lookup);
    // Users that are lookups too take the table, so only the last of a chain keeps its gather.
    double saved = lookup->work * (1 - static_cast<double>(lookup->entries()) /
                                           static_cast<double>(lookup->rows(sizesOf(tensor))));
    if (node.op->kind != OpKind::View &&
        saved > margin * workOf(Op::Gather) * static_cast<double>(peekCount(node.shape)))
      return gather(lookup->table, lookup->rowAxes()[0], entryOfEachRow(*lookup));
  }
  return withOperands(tensor, std::move(operands));
}

} // namespace ppl::ir
