// The log likelihood of a count n is mostly a table of data plus terms `data * latent`, in which
// the latent does not vary with n. The data of such terms can be summed at bind.

#include "Dialect/PPL/Transforms/Sums/Contractor.h"
#include "Tensor/Graph/AxisFlow.h"
#include "Tensor/Primitives/PowerSeries.h"
#include "ppl/Tensor/Operations.h"

#include <limits>

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

constexpr double impossible = -std::numeric_limits<double>::infinity();
constexpr ReduceOptions keepDims{.keepDims = true};
/// Bounds the search, which may meet a shared operand many times.
constexpr int mostSteps = 96;
/// Below this many terms a polynomial saves nothing. Above the other, the coefficients of a Poisson
/// count leave the range of doubles, and the kernel would fall back to logarithms.
constexpr int64_t shortestSeries = 8, longestSeries = 1024;

/// sign * weights... * value where the mask is true, and zero elsewhere. All but the value is data.
struct Addend {
  Tensor times(const Tensor &weight, const Tensor &x) const {
    return !weight.defined() ? x : skipsZeros ? mulOrZero(weight, x) : weight * x;
  }
  Tensor masked(const Tensor &x) const { return mask.defined() ? where(mask, x, 0.0) : x; }
  /// Undefined if there is none.
  static Tensor productOf(const std::vector<Tensor> &weights) {
    Tensor all;
    for (const Tensor &weight : weights)
      all = all.defined() ? all * weight : weight;
    return all;
  }
  Tensor whole() const { return sign * masked(times(productOf(weights), value)); }

  Tensor value;
  double sign = 1;
  std::vector<Tensor> weights = {};
  Tensor mask = {};
  /// Whether a weight of zero cancels an infinite value.
  bool skipsZeros = false;
};

/// A tensor as data plus addends, wherever some conditions hold. Elsewhere it is -inf.
class Expansion {
public:
  /// Takes x apart until each latent value `isSimple`.
  Expansion(const Tensor &x, std::function<bool(const Tensor &)> isSimple, Simplifier &simplify)
      : isSimple_(std::move(isSimple)), simplify_(simplify) {
    isComplete = add({x});
  }

  bool isComplete;
  Tensor data = 0.0;
  std::vector<Addend> addends;
  /// Each is data, or simple.
  std::vector<Tensor> conditions;

private:
  bool add(Addend term);
  bool addSelection(Addend term, const Tensor &select);

  std::function<bool(const Tensor &)> isSimple_;
  Simplifier &simplify_;
  int steps_ = 0;
};

bool Expansion::add(Addend term) {
  term.value = Tensor(unbroadcast(term.value));
  if (!dependsOnLatent(term.value)) {
    data += term.whole();
    return true;
  }
  if (isSimple_(term.value)) {
    addends.push_back(std::move(term));
    return true;
  }
  if (++steps_ > mostSteps)
    return false;
  const Tensor x = opened(term.value, simplify_);
  auto with = [&](const Tensor &value, double sign = 1) {
    Addend next = term;
    next.value = value;
    next.sign *= sign;
    return next;
  };
  if (is(x, Op::Add) || is(x, Op::Sub))
    return add(with(operand(x, 0))) && add(with(operand(x, 1), is(x, Op::Sub) ? -1 : 1));
  if (is(x, Op::Where))
    return addSelection(std::move(term), x);
  if (is(x, Op::Mul) && std::abs(literalOf(operand(x, 0)).value_or(0)) == 1)
    return add(with(operand(x, 1), *literalOf(operand(x, 0))));
  const Tensor product = is(x, Op::Log) ? opened(operand(x), simplify_) : x;
  for (size_t i = 0; i < (is(product, Op::Mul) ? 2 : is(x, Op::MulOrZero) ? 1 : 0); ++i) {
    const Tensor &weight = operand(product, i), &other = operand(product, 1 - i);
    if (dependsOnLatent(weight))
      continue;
    if (is(x, Op::Log))
      return simplify_.boundsOf(other).low >= 0 && add(with(log(weight))) &&
             add(with(simplify_(log(other))));
    term.weights.push_back(weight);
    term.skipsZeros |= is(x, Op::MulOrZero);
    return add(with(other));
  }
  return false;
}

bool Expansion::addSelection(Addend term, const Tensor &select) {
  const Tensor &condition = operand(select, 0), &first = operand(select, 1),
               &second = operand(select, 2);
  auto with = [&](const Tensor &value, const Tensor &also = {}) {
    Addend next = term;
    next.value = value;
    if (also.defined())
      next.mask = term.mask.defined() ? term.mask && also : also;
    return next;
  };
  // This only keeps a gradient from what is -inf, and the rules guard their own results.
  if (is(condition, Op::Equal) && same(operand(condition, 0), second) &&
      literalOf(first) == impossible && literalOf(operand(condition, 1)) == impossible)
    return add(with(second));
  const bool isData = !dependsOnLatent(condition);
  if (literalOf(second) == impossible && term.sign > 0 && term.weights.empty()) {
    conditions.push_back(term.mask.defined() ? condition || !term.mask : condition);
    return (isData || isSimple_(conditions.back())) && add(with(first));
  }
  return isData && (literalOf(first) == 0 || add(with(first, condition))) &&
         (literalOf(second) == 0 || add(with(second, !condition)));
}

/// Sums along some axes of a table, which stay at size 1.
class Summation {
public:
  Summation(const Tensor &sum, Simplifier &simplify)
      : shape_(operand(sum).shape()), simplify_(simplify) {
    for (int64_t axis : rawNode(sum)->attributes)
      axes_.push_back(axis - shape_.rank());
  }

  /// Whether something of this shape is much less work than the table.
  bool isSmall(const Shape &shape) const { return 2 * peekCount(shape) <= peekCount(shape_); }
  /// x at full size along the axes.
  Tensor spread(const Tensor &x) const {
    Shape shape = withRank(x, shape_.rank()).shape();
    for (int64_t axis : axes_)
      shape = shape.with(axis, shape_[axis]);
    return expand(x, shape);
  }
  Tensor total(const Tensor &x) const { return sum(spread(x), axes_, keepDims); }
  Tensor everywhere(const Tensor &x) const { return all(spread(x), axes_, keepDims); }
  /// Undefined if that would not be small.
  Tensor total(Addend term, bool maySplit = true) const;

private:
  bool varies(const Tensor &x) const {
    return std::ranges::any_of(axes_, [&](int64_t axis) { return variesAlong(x, axis); });
  }

  Shape shape_;
  Integers axes_;
  Simplifier &simplify_;
};

Tensor Summation::total(Addend term, bool maySplit) const {
  if (!varies(term.value)) {
    const Tensor value = std::exchange(term.value, 1.0);
    term.skipsZeros |= term.mask.defined();
    return term.sign *
           term.times(total(term.masked(term.times(Addend::productOf(term.weights), 1.0))), value);
  }
  std::vector<Tensor> inside, outside;
  for (const Tensor &weight : term.weights)
    (varies(weight) ? inside : outside).push_back(weight);
  if (const Tensor rest = term.masked(term.times(Addend::productOf(inside), term.value));
      isSmall(rest.shape()))
    return term.sign * term.times(Addend::productOf(outside), total(rest));

  // u + w[v] => (u + min w) + (w[v] - min w). If no weight is negative then neither part is.
  for (Tensor &weight : term.weights) {
    const Tensor both = opened(weight, simplify_);
    if (!maySplit || !(is(both, Op::Add) || is(both, Op::Sub)) ||
        varies(operand(both, 0)) == varies(operand(both, 1)))
      continue;
    Tensor fixed = operand(both, 0),
           moving = is(both, Op::Sub) ? -operand(both, 1) : operand(both, 1);
    if (varies(fixed))
      std::swap(fixed, moving);
    Tensor least = min(spread(term.mask.defined() ? where(term.mask, moving, -impossible) : moving),
                       axes_, keepDims);
    least = where(isFinite(least), least, 0.0);
    weight = fixed + least;
    const Tensor first = total(term, false);
    weight = moving - least;
    const Tensor second = total(term, false);
    return first.defined() && second.defined() ? first + second : Tensor();
  }
  return {};
}

/// Whether data is a + b n along an axis, where n is the position. A count may be shifted, scaled,
/// masked and summed, but not subtracted from something: with an infinite latent, the terms that
/// follow an impossible one must be impossible too.
bool isCount(const Tensor &x, int64_t axis, Simplifier &simplify, int depth = 12) {
  if (depth == 0)
    return false;
  const Tensor top = opened(x, simplify);
  if (is(top, Op::Iota) ||
      (peekCount(top.shape()) == top.size(axis).peek() && simplify.constants().startOf(top, 1)))
    return true;
  const Node &node = *rawNode(top);
  if (is(top, Op::Reshape) || is(top, Op::Transpose) || is(top, Op::Sum)) {
    const std::optional<int64_t> own = axisBefore(node, 0, top.rank() + axis);
    return own && isCount(operand(top), *own - operand(top).rank(), simplify, depth - 1);
  }
  auto varies = [&](const Tensor &y) { return variesAlong(y, axis); };
  if (std::ranges::count_if(node.operands, varies) != 1)
    return false;
  const auto moving = std::ranges::find_if(node.operands, varies);
  const bool isFirst = moving == node.operands.begin();
  return (is(top, Op::Add) || is(top, Op::Mul) || is(top, Op::MulOrZero) ||
          (is(top, Op::Sub) && isFirst) || (is(top, Op::Where) && !isFirst) ||
          (is(top, Op::Cast) && top.dtype() == DType::Real)) &&
         isCount(*moving, axis, simplify, depth - 1);
}

} // namespace

Tensor byTerms(const Tensor &sum, Simplifier &simplify) {
  const Summation over(sum, simplify);
  const Expansion parts(
      operand(sum), [&](const Tensor &x) { return over.isSmall(x.shape()); }, simplify);
  if (!parts.isComplete)
    return {};
  Tensor result = over.total(parts.data);
  for (const Addend &term : parts.addends) {
    const Tensor total = over.total(term);
    if (!total.defined())
      return {};
    result += total;
  }
  for (const Tensor &condition : parts.conditions)
    result = where(over.everywhere(condition), result, impossible);
  Shape kept = operand(sum).shape();
  for (int64_t axis : rawNode(sum)->attributes)
    kept = kept.with(axis, 1);
  return reshape(expand(result, kept), sum.shape());
}

Tensor bySeries(const Tensor &table, int64_t axis, Simplifier &simplify) {
  const Shape &shape = table.shape();
  const int64_t rank = shape.rank(), length = shape[axis].peek();
  if (isOpen(shape) || length < shortestSeries || length > longestSeries)
    return {};
  auto varies = [&](const Tensor &x) { return x.defined() && variesAlong(x, axis); };
  const Expansion parts(table, std::not_fn(varies), simplify);
  if (!parts.isComplete)
    return {};
  auto spread = [&](const Tensor &x) {
    return expand(x, withRank(x, rank).shape().with(axis, length));
  };

  // The powers count from the first term that is possible, so that no large parts cancel.
  Tensor logs = parts.data;
  for (const Tensor &condition : parts.conditions)
    logs = dependsOnLatent(condition) ? logs : where(condition, logs, impossible);
  logs = spread(logs);
  const Tensor origin = unsqueeze(argmax(logs != impossible, axis), axis);
  const Tensor places =
      origin + reshape(arange(length), Shape(Integers(rank, 1)).with(axis, length));
  logs = where(places < length, gather(logs, axis, minimum(places, length - 1)), impossible);

  Tensor atOrigin = 0.0, slope = 0.0;
  for (Addend term : parts.addends) {
    const auto count = std::ranges::find_if(term.weights, varies);
    if (varies(term.mask) || std::ranges::count_if(term.weights, varies) > 1)
      return {};
    if (count != term.weights.end()) {
      if (!isCount(*count, axis, simplify))
        return {};
      const Tensor counts = spread(*count);
      *count = slice(counts, axis, 1, 2) - slice(counts, axis, 0, 1);
      slope += term.whole();
      *count = gather(counts, axis, origin);
    }
    atOrigin += term.whole();
  }
  const Tensor coefficients = transpose(unsqueeze(logs, -1), axis - 1, -1);
  Tensor result = logPowerSeries(coefficients, expand(slope, shape.with(axis, 1))) + atOrigin;
  for (const Tensor &condition : parts.conditions)
    result = dependsOnLatent(condition) ? where(condition, result, impossible) : result;
  return where(result == impossible, impossible, result);
}

} // namespace ppl::ir
