#include "Dialect/PPL/Transforms/Simplify/Scalariser.h"

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Tensor/Failure.h"
#include "Tensor/Regions/Recurrence.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

constexpr int64_t fewestSteps = 32;
// In elements for each step.
constexpr int64_t largestCarry = 24;
constexpr int64_t largestTensor = 64;
/// Beyond this many operations, what is left stays whole, for the sake of the time to compile.
constexpr int64_t mostOperations = 10000;

bool hasSteps(const Tensor &x) {
  return x.rank() > 0 && (x.size(0).isSymbolic() || x.size(0).peek() >= fewestSteps);
}

/// The shape of one step, in the rank of x.
Shape stepShape(const Tensor &x) { return hasSteps(x) ? x.shape().with(0, 1) : x.shape(); }

bool isSmall(const Tensor &x) {
  Integers sizes = stepShape(x).peek();
  return !isOpen(stepShape(x)) && product(sizes) > 0 && product(sizes) <= largestTensor &&
         std::ranges::all_of(sizes, [](int64_t size) { return size < fewestSteps; });
}

/// The place of each element in the list of them. Views and gathers are run on these.
Tensor positionsIn(const Shape &shape) {
  Deferral now(false);
  return reshape(arange(peekCount(shape)), shape);
}

/// The positions of x through a view that leaves its steps alone.
Tensor viewOf(const Tensor &x, Op op, std::vector<Tensor> sizes, const Integers &attributes) {
  Deferral now(false);
  sizes.insert(sizes.begin(), positionsIn(stepShape(x)));
  return apply(op, std::move(sizes), attributes);
}

std::vector<int64_t> listOf(const Tensor &positions, const Shape &shape) {
  Deferral now(false);
  Tensor all = expand(positions, shape);
  return {rawNode(all)->integers(), rawNode(all)->integers() + rawNode(all)->count};
}

Tensor withSteps(const Tensor &element, const Tensor &of) {
  return hasSteps(of) ? expand(element, {of.size(0)}) : element;
}

/// Adds a term to a reduction, which is undefined before its first.
void combine(Op op, Tensor &total, const Tensor &term) {
  if (!total.defined())
    total = term;
  else if (op == Op::Max)
    total = where(total < term || isNan(term), term, total);
  else
    total = op == Op::Sum ? total + term : total * term;
}

bool isCandidate(const Tensor &x) {
  if (!is(x, Op::Recurrence) || !dependsOnLatent(x) || !hasSteps(x) || !isSmall(x))
    return false;
  int64_t count = peekCount(stepShape(x));
  bool mixesElements = false;
  for (const Tensor &inside : topologicalOrder({&rawNode(x)->body->next, 1})) {
    Op op = rawNode(inside)->op;
    // Those functions are long, and gain more from lanes.
    if (op >= Op::Exp && op <= Op::Polygamma && peekCount(inside.shape()) > 2)
      return false;
    mixesElements |= op == Op::Assemble || primitive(op).kind == OpKind::Reduction;
  }
  return mixesElements && count > 1 && count <= largestCarry;
}

} // namespace

bool Scalariser::mayApplyTo(const Tensor &root) {
  return std::ranges::any_of(topologicalOrder({&root, 1}), isCandidate);
}

Tensor Scalariser::operator()(const Tensor &root) {
  auto isDone = [&](const Node &node) { return entries_.contains(&node); };
  auto isApart = [&](const Tensor &x) { return entries_.at(rawNode(x)).isApart && hasSteps(x); };
  for (const Tensor &x : topologicalOrder({&root, 1}, isDone)) {
    const Node &node = *rawNode(x);
    LocationScope scope(node.location);
    Entry entry{.old = x};
    if (operations_ < mostOperations)
      entry.elements = isCandidate(x)                                ? recurrence(x)
                       : std::ranges::any_of(node.operands, isApart) ? takeApart(x)
                                                                     : Elements();
    entry.isApart = !entry.elements.empty();
    if (!entry.isApart) {
      std::vector<Tensor> operands;
      for (const Tensor &next : node.operands)
        operands.push_back(wholeOf(next));
      entry.whole = withOperands(x, std::move(operands));
    }
    entries_.emplace(&node, std::move(entry));
  }
  return wholeOf(root);
}

Tensor Scalariser::wholeOf(const Tensor &x) {
  Entry &entry = entries_.at(rawNode(x));
  if (!entry.whole.defined()) {
    Elements columns;
    for (const Tensor &element : entry.elements)
      columns.push_back(withSteps(element, x));
    entry.whole = reshape(stack(columns, hasSteps(x) ? 1 : 0), x.shape());
  }
  return entry.whole;
}

const Scalariser::Elements &Scalariser::elementsOf(const Tensor &x) {
  Entry &entry = entries_.at(rawNode(x));
  if (!entry.elements.empty())
    return entry.elements;
  if (is(x, Op::Broadcast))
    return entry.elements = spread(operand(x), x);
  int64_t count = peekCount(stepShape(x));
  if (x.rank() == 0)
    return entry.elements = {entry.whole};
  Tensor rows = reshape(entry.whole, hasSteps(x) ? Shape{x.size(0), count} : Shape{count});
  for (int64_t i = 0; i < count; ++i)
    entry.elements.push_back(select(rows, -1, i));
  return entry.elements;
}

Scalariser::Elements Scalariser::pick(const Tensor &x, const Tensor &positions,
                                      const Tensor &like) {
  const Elements &all = elementsOf(x);
  Elements picked;
  for (int64_t position : listOf(positions, stepShape(like)))
    picked.push_back(all[position]);
  return picked;
}

Scalariser::Elements Scalariser::spread(const Tensor &x, const Tensor &like) {
  return pick(x, positionsIn(stepShape(x)), like);
}

Scalariser::Elements Scalariser::takeApart(const Tensor &x) {
  const Node &node = *rawNode(x);
  if (node.operands.empty() || !isSmall(x) || !std::ranges::all_of(node.operands, isSmall))
    return {};
  const Tensor &first = node.operands[0];
  if (primitive(node.op).kind == OpKind::Reduction)
    return reduction(x);
  if (primitive(node.op).kind == OpKind::Elementwise) {
    std::vector<std::vector<Tensor>> operands(peekCount(stepShape(x)));
    for (const Tensor &next : node.operands) {
      Elements own = spread(next, x);
      for (size_t i = 0; i < own.size(); ++i)
        operands[i].push_back(own[i]);
    }
    Elements results;
    for (std::vector<Tensor> &own : operands)
      results.push_back(reapply(node, std::move(own)));
    operations_ += std::ssize(results);
    return results;
  }
  if (node.op == Op::Slice && node.attributes[0] == 0 && hasSteps(first)) {
    if (!hasSteps(x) && !isStaticOne(x.size(0)))
      return {};
    Elements results;
    for (const Tensor &element : elementsOf(first)) {
      Tensor part = reapply(node, {withSteps(element, first), operand(x, 1), operand(x, 2)});
      results.push_back(hasSteps(x) ? part : squeeze(part, 0));
    }
    return results;
  }

  switch (node.op) {
  case Op::Broadcast:
    return spread(first, x);
  case Op::Reshape:
    return peekCount(stepShape(x)) == peekCount(stepShape(first)) ? elementsOf(first) : Elements();
  case Op::Transpose:
  case Op::Slice:
    return pick(
        first,
        viewOf(first, node.op, {node.operands.begin() + 1, node.operands.end()}, node.attributes),
        x);
  case Op::Gather: {
    Tensor positions = reached(x, first);
    return positions.defined() ? pick(first, positions, x) : Elements();
  }
  case Op::Assemble:
  case Op::ScatterAdd:
    return placement(x);
  default:
    return {};
  }
}

Tensor Scalariser::reached(const Tensor &x, const Tensor &table) {
  int64_t axis = rawNode(x)->attributes[0];
  if (hasSteps(operand(x, 1)) || (axis == 0 && hasSteps(table)) ||
      hasSteps(x) != hasSteps(operand(x)))
    return {};
  Tensor index = constants_.valueOf(operand(x, 1));
  Deferral now(false);
  if (!index.defined() || !all(isValidIndex(index, table.size(axis).peek())).item<bool>())
    return {};
  return gather(positionsIn(stepShape(table)), axis, index);
}

Scalariser::Elements Scalariser::reduction(const Tensor &x) {
  const Node &node = *rawNode(x);
  const Tensor &terms = operand(x);
  Shape kept = stepShape(terms);
  for (int64_t axis : node.attributes)
    kept = kept.with(axis, 1);
  Elements totals(peekCount(kept));
  const Elements &all = elementsOf(terms);
  std::vector<int64_t> targets = listOf(positionsIn(kept), stepShape(terms));
  for (size_t i = 0; i < all.size(); ++i)
    combine(node.op, totals[targets[i]], all[i]);
  operations_ += std::ssize(all) - std::ssize(totals);
  if (hasSteps(terms) && node.attributes[0] == 0)
    for (Tensor &total : totals)
      total = apply(node.op, {withSteps(total, terms)}, {0});
  return totals;
}

Scalariser::Elements Scalariser::placement(const Tensor &x) {
  const Node &node = *rawNode(x);
  int64_t axis = node.attributes[0];
  if (axis == 0 && hasSteps(x))
    return {};
  Elements totals(peekCount(stepShape(x)));
  auto add = [&](const Tensor &part, const Tensor &places) {
    std::vector<int64_t> targets = listOf(places, stepShape(part));
    for (size_t i = 0; i < targets.size(); ++i)
      combine(Op::Sum, totals[targets[i]], elementsOf(part)[i]);
  };
  if (node.op == Op::ScatterAdd) {
    Tensor places = reached(x, x);
    if (!places.defined())
      return {};
    add(operand(x), places);
  } else {
    for (size_t i = 1; i < node.operands.size(); i += 2)
      add(operand(x, i),
          viewOf(x, Op::Slice, {operand(x, i + 1), operand(x, i).size(axis)}, {axis}));
  }
  for (Tensor &total : totals)
    if (!total.defined())
      total = cast(0, node.dtype);
  return totals;
}

Scalariser::Elements Scalariser::recurrence(const Tensor &x) {
  const Node &node = *rawNode(x);
  const Body &old = *node.body;
  if (!std::ranges::all_of(node.operands, isSmall))
    return {};
  int64_t count = peekCount(stepShape(x));
  Body body{makeStepValue(node.dtype, {count})};
  std::vector<Tensor> operands{flatten(wholeOf(operand(x))), operand(x, 1)};
  Scalariser inside;
  auto define = [&](const Tensor &tensor) -> Entry & {
    return inside.entries_[rawNode(tensor)] = {.old = tensor, .isApart = true};
  };
  define(old.carry).whole = reshape(body.carry, old.carry.shape());
  for (size_t i = 0; i < old.inputs.size(); ++i) {
    Elements &own = define(old.inputs[i]).elements;
    for (const Tensor &element : elementsOf(operand(x, Body::firstInput + i))) {
      operands.push_back(element.rank() == 0 ? unsqueeze(element, 0) : element);
      own.push_back(body.inputs.emplace_back(makeStepValue(element.dtype(), {})));
    }
  }
  auto isDone = [&](const Node &next) { return inside.entries_.contains(&next); };
  for (const Tensor &next : topologicalOrder({&old.next, 1}, isDone)) {
    LocationScope scope(rawNode(next)->location);
    Elements elements = literalOf(next) ? Elements{next} : inside.takeApart(next);
    if (elements.empty() || hasSteps(next))
      return {};
    define(next).elements = std::move(elements);
  }
  body.next = stack(inside.elementsOf(old.next));
  operations_ += inside.operations_;

  Tensor all =
      apply(Op::Recurrence, std::move(operands), node.attributes, std::make_shared<Body>(body));
  Elements results;
  for (int64_t i = 0; i < count; ++i)
    results.push_back(select(all, 1, i));
  return results;
}

} // namespace ppl::ir
