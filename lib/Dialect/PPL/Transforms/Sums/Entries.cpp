#include "Dialect/PPL/Transforms/Sums/Entries.h"

#include "Tensor/Graph/AxisFlow.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

using Place = Entries::Place;
using Places = Entries::Places;

/// How many operations of a table are looked through. It bounds the recursion.
constexpr int deepest = 100;
/// A reduction of at most this many elements, such as that over the states, is written out.
constexpr int64_t mostTerms = 4;

/// The entry as a view of the whole table.
Tensor viewOf(Tensor table, const Places &places, int64_t rank) {
  Integers order(places.size()), sizes(rank, 1);
  for (int64_t axis = 0; axis < std::ssize(places); ++axis) {
    const auto [isFixed, number] = places[axis];
    order[axis] = axis;
    if (isFixed)
      table = slice(table, axis, number, number + 1);
    else
      sizes[number] = table.size(axis).peek();
  }
  std::ranges::stable_sort(order, {}, [&](int64_t axis) { return places[axis]; });
  return reshape(permute(table, order), Shape(sizes));
}

/// The places of the first operand's axes, if each long axis of the node is one of those.
std::optional<Places> placesBefore(const Node &node, const Places &places) {
  Places before(node.operands[0].rank(), Place::at(0));
  for (int64_t axis = 0; axis < std::ssize(places); ++axis)
    if (node.shape[axis].peek() != 1) {
      const std::optional<int64_t> own = axisBefore(node, 0, axis);
      if (!own)
        return std::nullopt;
      before[*own] = places[axis];
    }
  return before;
}

} // namespace

Tensor Entries::of(const Tensor &table, Places places, int64_t rank) {
  places.erase(places.begin(), places.end() - table.rank());
  bool hasStates = false, hasAxes = false;
  for (int64_t axis = 0; axis < table.rank(); ++axis)
    if (table.size(axis).peek() == 1)
      places[axis] = Place::at(0);
    else
      (places[axis].isFixed ? hasStates : hasAxes) = true;
  auto &[held, entry] = done_[{rawNode(table), places, rank}];
  if (entry.defined())
    return entry;
  held = table;

  LocationScope scope(rawNode(table)->location);
  Tensor result;
  if (const Tensor value = hasAxes ? Tensor() : simplify_.constants().valueOf(table);
      value.defined()) {
    Deferral now(false);
    result = reshape(viewOf(value, places, rank), {});
  } else if (is(table, Op::Broadcast) ||
             (hasStates && (hasAxes || peekCount(table.shape()) == 2) && depth_ < deepest)) {
    // A table of nothing but states costs less as a whole, unless it is a mere pair.
    ++depth_;
    result = fromOperands(table, places, rank);
    --depth_;
  }
  return entry = Tensor(
             unbroadcast(simplify_(result.defined() ? result : viewOf(table, places, rank))));
}

Tensor Entries::fromOperands(const Tensor &table, const Places &places, int64_t rank) {
  if (is(table, Op::Broadcast))
    return of(operand(table), places, rank);
  if (is(table, Op::Reshape) || is(table, Op::Transpose)) {
    const std::optional<Places> before = placesBefore(*rawNode(table), places);
    return before ? of(operand(table), *before, rank) : Tensor();
  }
  return isA(table, OpKind::Elementwise) ? ofElementwise(table, places, rank)
         : isA(table, OpKind::Reduction) ? ofReduction(table, places, rank)
         : is(table, Op::Gather)         ? ofGather(table, places, rank)
         : is(table, Op::Assemble)       ? ofAssemble(table, places, rank)
                                         : Tensor();
}

Tensor Entries::ofElementwise(const Tensor &table, const Places &places, int64_t rank) {
  std::vector<Tensor> parts;
  for (const Tensor &whole : rawNode(table)->operands) {
    const std::optional<double> number = literalOf(parts.emplace_back(of(whole, places, rank)));
    if (number && is(table, Op::Where) && parts.size() == 1)
      return of(operand(table, *number != 0 ? 1 : 2), places, rank);
    // A NaN that the product would have handed on is still met in another state.
    if (number == 0 && is(table, Op::Mul) && !literalOf(whole))
      return cast(0, table.dtype());
    // The logarithm of such a product, which the simplifier has taken apart.
    if (number == -HUGE_VAL && (is(table, Op::Add) || (is(table, Op::Sub) && parts.size() == 1)))
      return parts.back();
  }
  return reapply(*rawNode(table), std::move(parts));
}

Tensor Entries::ofGather(const Tensor &table, const Places &places, int64_t rank) {
  const int64_t axis = rawNode(table)->attributes[0];
  const Tensor &source = operand(table), index = of(operand(table, 1), places, rank);
  Places before = places;
  if (const std::optional<double> position = literalOf(index);
      position >= 0 && position < source.size(axis).peek() && position == std::floor(*position)) {
    before[axis] = Place::at(static_cast<int64_t>(*position));
    return of(source, before, rank);
  }
  before[axis] = Place::along(rank);
  const Tensor rows = withRank(of(source, before, rank + 1), rank + 1);
  return squeeze(gather(expand(rows, rows.shape().with(rank, source.size(axis))), rank,
                        unsqueeze(withRank(index, rank), -1)),
                 -1);
}

Tensor Entries::ofAssemble(const Tensor &table, Places places, int64_t rank) {
  const Node &node = *rawNode(table);
  const int64_t axis = node.attributes[0];
  const auto [isFixed, position] = places[axis];
  Tensor total;
  for (size_t i = 1; isFixed && i < node.operands.size(); i += 2) {
    const int64_t start = Size(node.operands[i + 1]).peek();
    if (start == Size::unknown)
      return {};
    if (start <= position && position < start + node.operands[i].size(axis).peek()) {
      places[axis] = Place::at(position - start);
      const Tensor part = of(node.operands[i], places, rank);
      total = total.defined() ? total + part : part;
    }
  }
  return total;
}

Tensor Entries::ofReduction(const Tensor &table, const Places &places, int64_t rank) {
  const Tensor &terms = operand(table);
  const Integers &axes = rawNode(table)->attributes;
  const int64_t length = axes.size() == 1 ? terms.size(axes[0]).peek() : 0;
  if (length == 0 || length > mostTerms || table.dtype() != DType::Real)
    return {};
  Places before = places;
  const auto own = before.insert(before.begin() + axes[0], Place::at(0));
  Tensor total = of(terms, before, rank);
  while (++own->number < length) {
    const Tensor term = of(terms, before, rank);
    total = is(table, Op::Sum)    ? total + term
            : is(table, Op::Prod) ? total * term
                                  : maximum(total, term);
  }
  return total;
}

} // namespace ppl::ir
