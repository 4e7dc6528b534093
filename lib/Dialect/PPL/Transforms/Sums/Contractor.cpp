#include "Dialect/PPL/Transforms/Sums/Contractor.h"

#include "ppl/Tensor/Operations.h"

#include <limits>

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

/// A smaller table costs less than the loops that would replace it.
constexpr int64_t fewestElements = 128;
/// How many connectives of a condition are looked through.
constexpr int deepestConnective = 8;
constexpr ReduceOptions keepDims{.keepDims = true};

const Tensor &unshaped(const Tensor &x) { return is(x, Op::Reshape) ? operand(x) : x; }

/// log(sum(exp(table - shift))) along one axis. The shift is undefined if there is none.
struct LogOfSum {
  Tensor sum, table, shift;
  int64_t axis;
};

std::optional<LogOfSum> logOfSum(const Tensor &x) {
  if (!is(x, Op::Log))
    return std::nullopt;
  const Tensor &sum = unshaped(operand(x));
  if (!is(sum, Op::Sum) || rawNode(sum)->attributes.size() != 1 || !is(operand(sum), Op::Exp))
    return std::nullopt;
  const Tensor &y = operand(operand(sum));
  const int64_t axis = rawNode(sum)->attributes[0] - y.rank();
  if (is(y, Op::Sub) && !variesAlong(operand(y, 1), axis) && sizesOf(operand(y, 0)) == sizesOf(y))
    return LogOfSum{sum, operand(y, 0), operand(y, 1), axis};
  return LogOfSum{sum, y, {}, axis};
}

} // namespace

Tensor byStates(const Tensor &reduction, Entries &entries) {
  const Tensor &table = operand(reduction);
  const Integers &reduced = rawNode(reduction)->attributes;
  for (int64_t axis = 0; axis < table.rank(); ++axis) {
    if (table.size(axis).peek() != 2 || std::ranges::count(reduced, axis) > 0)
      continue;
    Entries::Places places;
    for (int64_t other = 0; other < table.rank(); ++other)
      places.push_back(Entries::Place::along(other));
    std::array<Tensor, 2> totals;
    for (int64_t state = 0; state < 2; ++state) {
      places[axis] = Entries::Place::at(state);
      const Tensor terms = entries.of(table, places, table.rank());
      totals[state] = withOperands(reduction, {expand(terms, table.shape().with(axis, 1))});
    }
    // It pays if one state is then computed at bind.
    if (std::ranges::all_of(totals, dependsOnLatent))
      continue;
    const Tensor isFirst = reshape(arange(2) == 0, Shape(Integers(table.rank(), 1)).with(axis, 2));
    return where(any(isFirst, reduced), totals[0], totals[1]);
  }
  return {};
}

Tensor opened(const Tensor &x, Simplifier &simplify) {
  const Tensor &view = unbroadcast(x);
  if (!is(view, Op::Transpose) && !is(view, Op::Reshape))
    return view;
  const Tensor inner = opened(operand(view), simplify);
  if (!isA(inner, OpKind::Elementwise))
    return view;
  std::vector<Tensor> parts, operands = rawNode(view)->operands;
  for (const Tensor &part : rawNode(inner)->operands) {
    operands[0] = expand(part, operand(view).shape());
    parts.push_back(unbroadcast(simplify(reapply(*rawNode(view), operands))));
  }
  return reapply(*rawNode(inner), std::move(parts));
}

bool Contractor::stopsAt(const Node &node) const { return !(node.dependence & OnLatent); }

Tensor Contractor::rebuild(const Tensor &tensor, std::vector<Tensor> operands) {
  if (operands.empty())
    return tensor;
  const Tensor x = withOperands(tensor, std::move(operands));
  LocationScope scope(rawNode(x)->location);
  Tensor result = fromSeries(tensor);
  if ((is(x, Op::Sum) || is(x, Op::Prod)) && x.dtype() == DType::Real &&
      peekCount(operand(x).shape()) >= fewestElements) {
    result = hasThreshold(x) ? byPrefixes(x, simplify_) : Tensor();
    if (!result.defined())
      result = byStates(x, entries_);
    // A sum to one number is left to --ppl-reduce-data, which looks at the data.
    if (!result.defined() && is(x, Op::Sum) && peekCount(x.shape()) > 1)
      result = byTerms(x, simplify_);
  }
  return simplify_(result.defined() ? result : x);
}

Tensor Contractor::fromSeries(const Tensor &x) {
  // where(sum == 0, -inf, log(sum) + shift), whose guard the series has too
  if (is(x, Op::Where)) {
    const Tensor &test = operand(x, 0), &both = operand(x, 2);
    const bool isGuard = is(test, Op::Equal) && literalOf(operand(test, 1)) == 0 &&
                         literalOf(operand(x, 1)) == -std::numeric_limits<double>::infinity() &&
                         is(both, Op::Add) && is(operand(both), Op::Log) &&
                         same(operand(operand(both)), operand(test));
    return isGuard ? fromSeries(both) : Tensor();
  }
  const Tensor &log = is(x, Op::Add) ? operand(x, 0) : is(x, Op::Sub) ? operand(x, 1) : x;
  const std::optional<LogOfSum> form = logOfSum(log);
  if (!form)
    return {};
  const auto [entry, isNew] = series_.try_emplace(rawNode(form->sum));
  if (isNew)
    entry->second = bySeries((*this)(form->table), form->axis, simplify_);
  const Tensor &total = entry->second;
  if (!total.defined())
    return {};
  if (is(x, Op::Log))
    return reshape(form->shift.defined() ? total - (*this)(form->shift) : total, x.shape());
  if (!form->shift.defined())
    return {};
  // A shift that cancels is not computed. It does so in a logsumexp, and in a logSoftmax.
  if (is(x, Op::Sub))
    return same(operand(x, 0), operand(operand(form->sum))) &&
                   padded(sizesOf(log), x.rank()) == sizesOf(total)
               ? (*this)(form->table) - total
               : Tensor();
  const bool cancels = same(unshaped(operand(x, 1)), unshaped(form->shift)) &&
                       peekCount(form->shift.shape()) == peekCount(x.shape());
  return cancels && peekCount(x.shape()) == peekCount(log.shape()) ? reshape(total, x.shape())
                                                                   : Tensor();
}

bool Contractor::hasThreshold(const Tensor &x) {
  auto isKnown = [&](const Node &node) { return thresholds_.contains(&node); };
  auto has = [&](const Tensor &y) { return thresholds_.at(rawNode(y)).second; };
  for (const Tensor &y : topologicalOrder({&x, 1}, isKnown))
    thresholds_[rawNode(y)] = {y,
                               comparesAxes(y) || std::ranges::any_of(rawNode(y)->operands, has)};
  return has(x);
}

Tensor Contractor::condition(const Tensor &holds) {
  if (!dependsOnLatent(holds) || peekCount(unbroadcast(holds).shape()) < fewestElements)
    return holds;
  Tensor result = unbroadcast(holds);
  for (int64_t axis = -result.rank(); axis < 0; ++axis)
    if (variesAlong(result, axis))
      if (const Tensor all = holdsAlong(result, axis, deepestConnective); all.defined())
        result = unbroadcast(simplify_(all));
  const Tensor failures = hasThreshold(result)
                              ? byPrefixes(sum(simplify_(where(result, 0.0, 1.0))), simplify_)
                              : Tensor();
  return failures.defined()                 ? simplify_(failures == 0)
         : same(result, unbroadcast(holds)) ? holds
                                            : result;
}

/// all(holds, axis), if what depends on latents then no longer varies along the axis.
Tensor Contractor::holdsAlong(const Tensor &holds, int64_t axis, int depth) {
  if (!variesAlong(holds, axis))
    return unbroadcast(holds);
  if (!dependsOnLatent(holds))
    return all(unbroadcast(holds), axis, keepDims);
  const Tensor x = opened(holds, simplify_);
  const bool compares = is(x, Op::Less) || is(x, Op::LessEqual);
  if (depth == 0 || !(compares || is(x, Op::And) || is(x, Op::Or)))
    return {};
  const bool isFirst = variesAlong(operand(x, 0), axis);
  if (!is(x, Op::And) && isFirst && variesAlong(operand(x, 1), axis))
    return {};
  if (!compares) {
    const Tensor a = holdsAlong(operand(x, 0), axis, depth - 1);
    const Tensor b = a.defined() ? holdsAlong(operand(x, 1), axis, depth - 1) : a;
    return b.defined() ? reapply(*rawNode(x), {a, b}) : b;
  }
  // A product is monotone in each factor, so the extremes of the data decide.
  const Tensor product = opened(operand(x, isFirst ? 0 : 1), simplify_);
  for (size_t i = 0; is(product, Op::Mul) && i < 2; ++i)
    if (const Tensor &data = operand(product, i), &other = operand(product, 1 - i);
        !dependsOnLatent(data) && !variesAlong(other, axis)) {
      auto at = [&](const Tensor &extreme) {
        std::vector<Tensor> sides = rawNode(x)->operands;
        sides[isFirst ? 0 : 1] = extreme * other;
        return reapply(*rawNode(x), std::move(sides));
      };
      if (data.size(axis).peek() > 2)
        return at(min(data, axis, keepDims)) && at(max(data, axis, keepDims));
    }
  return {};
}

} // namespace ppl::ir
