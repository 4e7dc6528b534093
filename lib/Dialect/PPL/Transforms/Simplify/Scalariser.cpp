#include "Dialect/PPL/Transforms/Simplify/Scalariser.h"

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Tensor/Failure.h"
#include "Tensor/Regions/Carries.h"
#include "Tensor/Regions/Recurrence.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

constexpr int64_t fewestSteps = 32;
// The most elements, in one step, of all carries together and of any one tensor. A product of
// matrices with more terms has rows that fill a register, and runs faster in lanes.
constexpr int64_t largestCarry = 24;
constexpr int64_t largestTensor = 32;
/// After this many scalar operations the remaining tensors stay whole, to bound the compile time.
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

/// A tensor of each element's row-major position. Views and gathers are run on it to track them.
Tensor positionsIn(const Shape &shape) {
  Deferral now(false);
  return reshape(arange(peekCount(shape)), shape);
}

/// Applies a view to the positions of the elements of one step of x.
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

/// Long reductions go by halves, so that the next step does not wait for one term after another.
Tensor combineAll(Op op, std::span<const Tensor> terms) {
  constexpr size_t longestChain = 3;
  if (terms.size() > longestChain)
    return combineAll(op, {{combineAll(op, terms.first(terms.size() / 2)),
                            combineAll(op, terms.subspan(terms.size() / 2))}});
  Tensor total;
  for (const Tensor &term : terms)
    combine(op, total, term);
  return total;
}

bool isCandidate(const Tensor &x) {
  if (!is(x, Op::Recurrence) || !dependsOnLatent(x))
    return false;
  const auto results = std::span(rawNode(x)->results).first(carryCount(*rawNode(x)));
  if (!hasSteps(results[0]) || !std::ranges::all_of(rawNode(x)->results, isSmall) ||
      hasIndependentAxis(*rawNode(x)))
    return false;
  int64_t count = 0;
  for (const Tensor &result : results)
    count += peekCount(stepShape(result));
  bool mixesElements = results.size() > 1;
  for (const Tensor &inside : rawNode(x)->body->graph()) {
    const Op op = rawNode(inside)->op;
    // A costly function of several elements gains more from vector lanes than from scalar code.
    if (op->kind == OpKind::Elementwise && op->cost >= Op::Exp->cost &&
        peekCount(inside.shape()) > 2)
      return false;
    mixesElements |= op == Op::Assemble || op->kind == OpKind::Reduction;
  }
  return mixesElements && count > std::ssize(results) && count <= largestCarry;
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
    if (is(x, Op::Result) && !entries_.at(rawNode(operand(x))).results.empty())
      entry.elements = entries_.at(rawNode(operand(x))).results[node.attributes[0]];
    else if (operations_ < mostOperations && isCandidate(x))
      entry.results = recurrence(x);
    else if (operations_ < mostOperations && std::ranges::any_of(node.operands, isApart))
      entry.elements = takeApart(x);
    entry.isApart = !entry.elements.empty() || !entry.results.empty();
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
  if (node.op->kind == OpKind::Reduction)
    return reduction(x);
  if (node.op->kind == OpKind::Elementwise) {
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

  if (node.op == Op::Broadcast)
    return spread(first, x);
  if (node.op == Op::Reshape)
    return peekCount(stepShape(x)) == peekCount(stepShape(first)) ? elementsOf(first) : Elements();
  if (node.op == Op::Assemble || node.op == Op::ScatterAdd)
    return placement(x);
  // Any other view, and a gather, run on the positions of the elements.
  Tensor positions;
  if (node.op->kind == OpKind::View)
    positions =
        viewOf(first, node.op, {node.operands.begin() + 1, node.operands.end()}, node.attributes);
  else if (node.op == Op::Gather)
    positions = reached(x, first);
  return positions.defined() ? pick(first, positions, x) : Elements();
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
  std::vector<Elements> groups(peekCount(kept));
  const Elements &all = elementsOf(terms);
  std::vector<int64_t> targets = listOf(positionsIn(kept), stepShape(terms));
  for (size_t i = 0; i < all.size(); ++i)
    groups[targets[i]].push_back(all[i]);
  Elements totals;
  for (const Elements &group : groups)
    totals.push_back(combineAll(node.op, group));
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

std::vector<Scalariser::Elements> Scalariser::recurrence(const Tensor &x) {
  const Node &node = *rawNode(x);
  const Body &old = *node.body;
  if (!std::ranges::all_of(node.operands, isSmall))
    return {};
  Body body;
  std::vector<Tensor> operands{operand(x)};
  Scalariser inside;
  auto define = [&](const Tensor &tensor) -> Elements & {
    return (inside.entries_[rawNode(tensor)] = {.old = tensor, .isApart = true}).elements;
  };
  for (size_t i = 0; i < old.parameters.size(); ++i) {
    Elements &own = define(old.parameters[i]);
    for (const Tensor &element : elementsOf(operand(x, Body::firstOperand + i))) {
      const bool needsSteps = i >= carryCount(node) && element.rank() == 0;
      operands.push_back(needsSteps ? unsqueeze(element, 0) : element);
      own.push_back(body.parameters.emplace_back(makeStepValue(element.dtype(), {})));
    }
  }
  for (const Tensor &next : old.graph()) {
    LocationScope scope(rawNode(next)->location);
    Elements elements = literalOf(next) ? Elements{next} : inside.takeApart(next);
    if (elements.empty() || hasSteps(next))
      return {};
    define(next) = std::move(elements);
  }
  int64_t outputs = 0;
  for (size_t i = 0; i < old.results.size(); ++i) {
    const Elements &next = inside.elementsOf(old.results[i]);
    std::ranges::copy(next, std::back_inserter(body.results));
    outputs += i < carryCount(node) ? 0 : std::ssize(next);
  }
  operations_ += inside.operations_;
  const Elements all =
      resultsOf(apply(Op::Recurrence, std::move(operands), {node.attributes[0], outputs},
                      std::make_shared<Body>(body)));
  std::vector<Elements> results;
  for (auto first = all.begin(); const Tensor &next : old.results) {
    results.emplace_back(first, first + peekCount(next.shape()));
    first += peekCount(next.shape());
  }
  return results;
}

} // namespace ppl::ir
