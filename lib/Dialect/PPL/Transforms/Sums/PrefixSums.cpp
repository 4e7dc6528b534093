// A table f[k, t] that depends on k only by comparing a threshold b[k] with a key a[t] has two
// values for each t: one for a key below the threshold, and one for a key above it. With the keys
// in order, and n[k] of them below b[k],
//
//     sum_t f[k, t]    =>    cumsum(below)[n[k] - 1] + (cumsum from the end)(above)[n[k]]
//
// The comparison may lie anywhere in f, such as in a parameter of a likelihood. With two
// thresholds, `below` and `above` still vary with the other one.

#include "Dialect/PPL/Transforms/Sums/Contractor.h"
#include "Tensor/Graph/AxisFlow.h"
#include "Tensor/Remarks.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

/// With fewer keys or thresholds, the whole table costs less than two rows and their running sums.
constexpr int64_t shortestAxis = 8;

/// For each axis of a tensor, that of a table which it runs along element by element, or -1.
using Placement = Integers;

/// How many operations of a table are looked through. It bounds the recursion.
constexpr int deepestPart = 100;

struct Replacer {
  Tensor operator()(const Tensor &x, const Placement &placement, int depth) {
    const Node &node = *rawNode(x);
    if (depth == 0 || std::ranges::count(placement, axis) == 0)
      return x;
    Tensor &result = done[{&node, placement}];
    if (result.defined() || (result = replace(x, placement)).defined())
      return result;
    if (!node.op->axis || node.body || node.op->kind == OpKind::Region)
      return result = x;
    std::vector<Tensor> operands = node.operands;
    for (size_t i = 0; i < operands.size(); ++i) {
      Placement own(operands[i].rank(), -1);
      for (int64_t from = 0; from < std::ssize(own); ++from)
        if (const auto to =
                operands[i].size(from).peek() > 1 ? axisAfter(node, i, from) : std::nullopt)
          own[from] = placement[*to];
      operands[i] = (*this)(node.operands[i], own, depth - 1);
    }
    return result = withOperands(x, std::move(operands));
  }

  int64_t axis;
  const std::function<Tensor(const Tensor &, const Placement &)> &replace;
  std::map<std::pair<const Node *, Placement>, Tensor> done = {};
};

/// Rebuilds a table. `replace` is shown, from the top down, the tensors in it that run along an
/// axis, and gives another of the same shape or an undefined one. It sees a tensor once for each
/// way that it lies in the table, as `t < k` does twice for two thresholds with the same values.
Tensor replaceAlong(const Tensor &table, int64_t axis,
                    const std::function<Tensor(const Tensor &, const Placement &)> &replace) {
  Placement all(table.rank());
  for (int64_t i = 0; i < table.rank(); ++i)
    all[i] = table.size(i).peek() == 1 ? -1 : i;
  return Replacer{axis, replace}(table, all, deepestPart);
}

/// A comparison of keys with thresholds, both of which are data and have the rank of the table.
struct Threshold {
  /// Whether each key is below its threshold.
  Tensor isBelow(const Tensor &key) const {
    return tiesAreBelow ? key <= thresholds : key < thresholds;
  }
  bool operator==(const Threshold &other) const {
    return same(keys, other.keys) && same(thresholds, other.thresholds) &&
           tiesAreBelow == other.tiesAreBelow;
  }

  Tensor keys, thresholds;
  bool tiesAreBelow;
  /// Whether the comparison is true below the threshold, or else above it.
  bool isTrueBelow;
  Location location;
};

enum class Side : uint8_t { Below, Above, Unordered };

const Tensor &uncast(const Tensor &x) { return is(x, Op::Cast) ? operand(x) : x; }

bool mayBeNan(const Tensor &x) { return nodeOf(sourceOf(x)).dtype == DType::Real; }

/// The two sides of a comparison, where `a - b < c` counts as `a < b + c` if that is exact.
std::array<Tensor, 2> sidesOf(const Tensor &comparison) {
  std::array sides{operand(comparison, 0), operand(comparison, 1)};
  for (size_t i = 0; i < 2; ++i) {
    const Tensor difference = uncast(sides[i]);
    const std::optional<double> c = literalOf(sides[1 - i]);
    if (!c || !is(difference, Op::Sub))
      continue;
    const Tensor &a = operand(difference, 0), &b = operand(difference, 1);
    if (*c == 0 || (!mayBeNan(a) && !mayBeNan(b))) {
      sides[1 - i] = *c == 0 ? b : b + sides[1 - i];
      sides[i] = a;
      break;
    }
  }
  return sides;
}

/// A comparison that lies in a table of this rank, if it is one of keys along this axis.
std::optional<Threshold> thresholdOf(const Tensor &comparison, const Placement &placement,
                                     int64_t rank, int64_t axis, Simplifier &simplify) {
  if (!comparesAxes(comparison))
    return std::nullopt;
  Integers order;
  for (int64_t i = 0; i < comparison.rank(); ++i) {
    if (placement[i] < 0 && comparison.size(i).peek() != 1)
      return std::nullopt;
    order.push_back(i);
  }
  std::ranges::stable_sort(order, {}, [&](int64_t i) { return placement[i]; });
  std::array sides = sidesOf(comparison);
  for (Tensor &side : sides) {
    side = withRank(side, comparison.rank());
    Integers sizes(rank, 1);
    for (int64_t i : order)
      if (placement[i] >= 0)
        sizes[placement[i]] = side.size(i).peek();
    side = simplify(cast(reshape(permute(uncast(side), order), Shape(sizes)), DType::Real));
  }
  const bool keysAreFirst = sides[0].size(axis).peek() != 1;
  const Tensor &keys = sides[keysAreFirst ? 0 : 1], &thresholds = sides[keysAreFirst ? 1 : 0];
  if (thresholds.size(axis).peek() != 1 ||
      peekCount(comparison.shape()) < shortestAxis * peekCount(keys.shape()))
    return std::nullopt;
  return Threshold{keys, thresholds, is(comparison, Op::LessEqual) == keysAreFirst, keysAreFirst,
                   rawNode(comparison)->location};
}

class Table {
public:
  /// `axis` is the one to reduce.
  Table(const Tensor &whole, int64_t axis, Simplifier &simplify)
      : whole_(whole), axis_(axis), simplify_(simplify) {
    replaceAlong(whole, axis, [&](const Tensor &x, const Placement &placement) {
      const auto threshold = thresholdOf(x, placement, whole.rank(), axis, simplify);
      if (threshold && std::ranges::count(thresholds_, *threshold) == 0)
        thresholds_.push_back(*threshold);
      return threshold ? x : Tensor();
    });
  }

  /// A threshold that has latent terms on both sides, unlike a mask or the bound of a support.
  const Threshold *changePoint() const;
  /// The reduction, with the axis at size 1, or an undefined tensor.
  Tensor reduce(Op op) const;

private:
  /// x on one side of a threshold, without its broadcasts.
  Tensor onSide(const Tensor &x, const Threshold &threshold, Side side) const;
  /// Whether x is the same for all thresholds.
  bool isFreeOf(const Tensor &x, const Threshold &threshold) const;
  /// x, with another threshold that it has moved out to a `where` between two smaller tables.
  Tensor selectLast(const Tensor &x, const Threshold &but) const;
  Tensor countBelow(const Threshold &threshold, const Tensor &keys) const;

  const Tensor whole_;
  const int64_t axis_;
  Simplifier &simplify_;
  std::vector<Threshold> thresholds_;
};

Tensor Table::onSide(const Tensor &x, const Threshold &threshold, Side side) const {
  const Tensor decided = replaceAlong(x, axis_, [&](const Tensor &y, const Placement &placement) {
    const auto own = thresholdOf(y, placement, whole_.rank(), axis_, simplify_);
    if (own != threshold)
      return Tensor();
    return expand(side != Side::Unordered && own->isTrueBelow == (side == Side::Below), y.shape());
  });
  return withRank(unbroadcast(simplify_(decided)), whole_.rank());
}

const Threshold *Table::changePoint() const {
  // The terms of a logsumexp are shifted by a latent, even where they are impossible.
  if (is(whole_, Op::Exp))
    return nullptr;
  for (const Threshold &threshold : thresholds_)
    if (dependsOnLatent(onSide(whole_, threshold, Side::Below)) &&
        dependsOnLatent(onSide(whole_, threshold, Side::Above)))
      return &threshold;
  return nullptr;
}

bool Table::isFreeOf(const Tensor &x, const Threshold &threshold) const {
  const Shape both = broadcastShapes(x.shape(), threshold.keys.shape());
  return peekCount(broadcastShapes(both, threshold.thresholds.shape())) >=
         shortestAxis * peekCount(both);
}

Tensor Table::selectLast(const Tensor &x, const Threshold &but) const {
  for (const Threshold &other : thresholds_)
    if (&other != &but && !isFreeOf(x, other) && !mayBeNan(other.keys) &&
        !mayBeNan(other.thresholds))
      if (const Tensor below = onSide(x, other, Side::Below); isFreeOf(below, other))
        return where(other.isBelow(other.keys), below, onSide(x, other, Side::Above));
  return x;
}

Tensor Table::countBelow(const Threshold &threshold, const Tensor &keys) const {
  const int64_t length = keys.size(axis_).peek();
  if (peekCount(keys.shape()) != length)
    return sum(threshold.isBelow(keys), axis_, {.keepDims = true});
  // A search finds how many keys are at most a number.
  auto atMost = [](const Tensor &all, const Tensor &numbers) {
    return apply(*findPrimitive("count_knots"), {sort(flatten(all)), numbers});
  };
  return threshold.tiesAreBelow ? atMost(keys, threshold.thresholds)
                                : length - atMost(-keys, -threshold.thresholds);
}

Tensor Table::reduce(Op op) const {
  const int64_t length = whole_.size(axis_).peek();
  auto inFull = [&](const Tensor &x) { return expand(x, x.shape().with(axis_, length)); };
  for (const Threshold &threshold : thresholds_) {
    Tensor below = onSide(whole_, threshold, Side::Below);
    if (!isFreeOf(below, threshold))
      continue;
    Tensor above = onSide(whole_, threshold, Side::Above);
    if (!isFreeOf(above, threshold))
      continue;
    below = selectLast(below, threshold);
    above = selectLast(above, threshold);

    // No comparison with a NaN is true, so such a key may go anywhere in the order.
    Tensor keys = threshold.keys;
    auto unordered = [&] { return onSide(whole_, threshold, Side::Unordered); };
    if (mayBeNan(keys)) {
      below = where(isNan(keys), unordered(), below);
      above = where(isNan(keys), unordered(), above);
      keys = where(isNan(keys), 0.0, keys);
    }
    const Tensor order = argsort(keys, axis_), count = countBelow(threshold, keys);
    // The totals of none, one, two and so on of the first or the last elements.
    auto running = [&](const Tensor &x, bool backwards) {
      const Tensor sorted = gather(inFull(x), axis_, order);
      const Tensor none = expand(op == Op::Sum ? 0.0 : 1.0, sorted.shape().with(axis_, 1));
      if (op == Op::Sum)
        return apply(Op::Cumsum,
                     {backwards ? cat({sorted, none}, axis_) : cat({none, sorted}, axis_)},
                     {axis_, backwards});
      return backwards ? flip(cumprod(cat({none, flip(sorted, axis_)}, axis_), axis_), axis_)
                       : cumprod(cat({none, sorted}, axis_), axis_);
    };
    const Tensor first = gather(running(below, false), axis_, count);
    const Tensor last = gather(running(above, true), axis_, count);
    const Tensor total = op == Op::Sum ? first + last : first * last;
    if (!mayBeNan(threshold.thresholds))
      return total;
    return where(isNan(threshold.thresholds),
                 unsqueeze(apply(op, {inFull(unordered())}, {axis_}), axis_), total);
  }
  return {};
}

} // namespace

bool comparesAxes(const Tensor &x) {
  const int64_t count = peekCount(x.shape());
  return (is(x, Op::Less) || is(x, Op::LessEqual)) && !dependsOnLatent(x) &&
         count >= shortestAxis * shortestAxis &&
         std::ranges::all_of(sidesOf(x),
                             [&](const Tensor &side) { return peekCount(side.shape()) < count; });
}

Tensor byPrefixes(const Tensor &reduction, Simplifier &simplify) {
  const Node &node = *rawNode(reduction);
  if (node.op != Op::Sum && node.op != Op::Prod)
    return {};
  const Tensor &whole = operand(reduction);
  std::optional<Location> nearMiss;
  for (int64_t axis : node.attributes) {
    if (whole.size(axis).peek() < shortestAxis)
      continue;
    const Table table(whole, axis, simplify);
    if (const Tensor total = table.reduce(node.op); total.defined())
      return reapply(node, {expand(total, whole.shape().with(axis, 1))});
    if (const Threshold *change = table.changePoint())
      nearMiss = change->location;
  }
  // A sum to one number has no table for each threshold: it is a triangle of pairs, or a check.
  if (nearMiss && peekCount(reduction.shape()) >= shortestAxis)
    remark(*nearMiss,
           "every term is computed for every threshold: the terms depend on it other than by this "
           "one comparison; if they did not, the sums would be running sums");
  return {};
}

} // namespace ppl::ir
