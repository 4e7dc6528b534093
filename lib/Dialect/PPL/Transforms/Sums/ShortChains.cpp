// A batch of short chains of few states as the forward recursion. No table is made, and impossible
// transitions vanish. It is never rescaled: no weight of a step is above 1, so what underflows in a
// step stays negligible beside any total that is not tiny itself.

#include "Dialect/PPL/Transforms/Sums/LinearSpace.h"
#include "Tensor/Regions/Recurrence.h"
#include "ppl/Tensor/Operations.h"

#include <limits>

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

using Place = Entries::Place;

/// Beyond these, the carries leave the registers, and totals near the end of the range are common.
constexpr int64_t mostStates = 4, mostSteps = 64;
/// Fewer fill no register.
constexpr int64_t fewestChains = 4;
/// What underflows is magnified by the first weights, and by at most states^steps, which is 2¹²⁸.
constexpr double largestFirst = 0x1p32;
/// How many operations of a log probability are looked through.
constexpr int deepestChance = 8;
constexpr double impossible = -std::numeric_limits<double>::infinity();

bool hasAddend(const Tensor &sum, const Tensor &x) {
  const Tensor *rest = &sum;
  for (; is(*rest, Op::Add); rest = &operand(*rest))
    if (same(operand(*rest, 1), x))
      return true;
  return same(*rest, x);
}

/// Exponentials that cost less than `exp`, of log probabilities that are known to be such.
struct Chances {
  /// exp(x) or, if `isNegated`, exp(-x). Undefined unless that is at most 1.
  Tensor of(const Tensor &given, bool isNegated = false, int depth = deepestChance) const {
    const Tensor &x = unbroadcast(given);
    if (!dependsOnLatent(x)) {
      const Interval range = simplify.boundsOf(x);
      return (isNegated ? range.low >= 0 : range.high <= 0) ? exp(isNegated ? -x : x) : Tensor();
    }
    if (depth == 0)
      return {};
    auto part = [&](size_t i, bool flips = false) {
      return of(operand(x, i), isNegated != flips, depth - 1);
    };
    if (is(x, Op::Softplus) && isNegated)
      return sigmoid(-operand(x));
    if (is(x, Op::Log) && !isNegated && mayPassOne)
      return operand(x);
    if (is(x, Op::Mul) && literalOf(operand(x)) == -1)
      return part(1, true);
    if (const Tensor share = isNegated        ? ofLogits(0.0, x)
                             : is(x, Op::Sub) ? ofLogits(operand(x, 0), operand(x, 1))
                                              : Tensor();
        share.defined())
      return share;
    if (!is(x, Op::Where) && !is(x, Op::Add) && !is(x, Op::Sub))
      return {};
    const size_t last = rawNode(x)->operands.size() - 1;
    const Tensor a = part(last - 1), b = a.defined() ? part(last, is(x, Op::Sub)) : a;
    return !b.defined() ? b : is(x, Op::Where) ? where(operand(x), a, b) : a * b;
  }

  /// exp(logit - logsumexp) is a term of that sum, over the sum.
  Tensor ofLogits(const Tensor &logit, const Tensor &logsumexp) const {
    const bool isShifted = is(logsumexp, Op::Add);
    const Tensor &log = isShifted ? operand(logsumexp) : logsumexp;
    if (!is(log, Op::Log))
      return {};
    const Tensor term = simplify(exp(isShifted ? logit - operand(logsumexp, 1) : logit));
    const Tensor &total = operand(log);
    return hasAddend(total, term) && simplify.boundsOf(total).low >= 0 ? term * (1 / total)
                                                                       : Tensor();
  }

  Simplifier &simplify;
  bool mayPassOne;
};

/// The entries of a table, each times exp(-shift).
struct Scaled {
  std::vector<Tensor> weights;
  Tensor shift = 0.0;
};

Scaled exponentials(std::vector<Tensor> logs, const Chances &chances) {
  Scaled result;
  for (const Tensor &log : logs)
    result.weights.push_back(chances.of(log));
  if (std::ranges::all_of(result.weights, &Tensor::defined))
    return result;
  // The slope upstream of an impossible entry may be infinite.
  for (Tensor &log : logs)
    log = where(log == impossible, impossible, log);
  if (logs.size() == 2) {
    // Only the lesser needs an exponential. The gap is not by abs(), whose slope at a tie is zero.
    const Tensor isSecond = logs[0] < logs[1];
    const Tensor lesser = exp(where(isSecond, 1.0, -1.0) * (logs[0] - logs[1]));
    return {{where(isSecond, lesser, 1.0), where(isSecond, 1.0, lesser)},
            where(isSecond, logs[1], logs[0])};
  }
  Tensor top = logs[0];
  for (const Tensor &log : std::span(logs).subspan(1))
    top = where(top < log, log, top);
  result.shift = detach(top);
  for (size_t i = 0; i < logs.size(); ++i)
    result.weights[i] = literalOf(logs[i]) == impossible ? 0.0 : exp(logs[i] - result.shift);
  return result;
}

/// In the order of the operands of an Op::Chain, which has the logarithms and the gates of each.
enum ChainTable : size_t { First, Emissions, Transitions };

class Recursion {
public:
  Recursion(const Node &chain, Simplifier &simplify, Entries &entries)
      : chain_(chain), states_(lastSize(First)), loop_{lastSize(Emissions), makeStepIndex()},
        simplify_(simplify), entries_(entries) {}

  bool pays() const {
    const int64_t steps = loop_.length.peek();
    return states_ > 0 && states_ <= mostStates && steps > 1 && steps <= mostSteps &&
           peekCount(chain_.shape) >= fewestChains;
  }

  /// The logarithm of the sum over all paths.
  LinearSum sum() {
    const std::vector<Tensor> first = weights(First), emissions = weights(Emissions),
                              transitions = weights(Transitions);
    for (const Tensor &weight : first)
      loop_.carries.push_back(
          {makeStepValue(DType::Real, chain_.shape), expand(weight, chain_.shape)});
    Tensor total = 0.0;
    for (int64_t k = 0; k < states_; ++k) {
      Tensor arriving = 0.0;
      for (int64_t j = 0; j < states_; ++j)
        if (const Tensor &link = transitions[j * states_ + k]; literalOf(link) != 0)
          arriving += loop_.carries[j].previous * link;
      total += loop_.carries[k].next = expand(arriving * emissions[k], chain_.shape);
    }
    std::vector<Carry> all = loop_.carries;
    all.push_back({.next = total});
    Batcher stack({loop_.length});
    stack.replace(loop_.index, arange(loop_.length));
    total = select(resultOf(makeRecurrence(loop_, all, stack), states_), 0, -1);
    Tensor isExact = LinearSum::smallestTotal <= total && isFinite(total + shifts_);
    for (const Tensor &weight : first)
      isExact = isExact && weight <= largestFirst;
    return {log(total) + shifts_, isExact};
  }

private:
  int64_t lastSize(ChainTable table) const {
    return broadcastShapes(chain_.operands[2 * table].shape(),
                           chain_.operands[2 * table + 1].shape())[-1]
        .peek();
  }

  /// The entries of a table in one step, in row-major order.
  std::vector<Tensor> weights(ChainTable table) {
    const int64_t rank = chain_.shape.rank() + 1;
    std::vector<Tensor> logs, gates;
    for (int64_t i = 0; i < (table == Transitions ? states_ * states_ : states_); ++i) {
      Entries::Places places;
      for (int64_t axis = 1; axis < rank; ++axis)
        places.push_back(Place::along(axis));
      if (table == Transitions)
        places.push_back(Place::at(i / states_));
      places.push_back(Place::at(i % states_));
      if (table != First)
        places.push_back(Place::along(0));
      logs.push_back(entries_.of(chain_.operands[2 * table], places, rank));
      gates.push_back(entries_.of(chain_.operands[2 * table + 1], places, rank));
    }
    auto [all, shift] = exponentials(std::move(logs), {simplify_, table == First});
    shifts_ +=
        ppl::sum(expand(shift, Shape{table == First ? Size(1) : loop_.length} + chain_.shape), 0);
    for (size_t i = 0; i < all.size(); ++i) {
      Tensor &x = all[i];
      x = literalOf(gates[i]) == 0 ? gates[i] : Tensor(unbroadcast(simplify_(gates[i] * x)));
      if (x.rank() == rank)
        x = isStaticOne(x.size(0)) ? squeeze(x, 0) : x[loop_.index];
    }
    return all;
  }

  const Node &chain_;
  const int64_t states_;
  Loop loop_;
  Tensor shifts_ = 0.0;
  Simplifier &simplify_;
  Entries &entries_;
};

} // namespace

std::optional<LinearSum> sumShortChains(const Node &chain, Simplifier &simplify, Entries &entries) {
  Recursion recursion(chain, simplify, entries);
  return recursion.pays() ? std::optional(recursion.sum()) : std::nullopt;
}

} // namespace ppl::ir
