#include "Distributions/InverseTails.h"

#include "Distributions/Families/Parametric.h"
#include "Distributions/Guards.h"
#include "Tensor/Regions/While.h"

#include <numbers>

namespace ppl::detail {

namespace {

/// Either search ends sooner: there are only 2⁶⁴ numbers, and 2⁵³ whole ones without gaps.
constexpr int64_t mostSteps = 128, mostNewtonSteps = 40;

/// How far the lesser tail at a point is from its target. It grows with the point.
struct Excess {
  Excess(const Distribution &distribution, const LogTails &tails, const Tensor &x) {
    const Tensor isLower = tails.lower <= tails.upper;
    logTail = where(isLower, logTailAnywhere(distribution, x, Tail::Lower),
                    logTailAnywhere(distribution, x, Tail::Upper));
    value = where(isLower, logTail - tails.lower, tails.upper - logTail);
  }
  Tensor newtonStep(const Distribution &distribution, const Tensor &x) const {
    return -value * detach(exp(logTail - distribution.logDensity(x)));
  }

  Tensor logTail, value;
};

/// A point that parts the floating-point numbers of a range about in half.
Tensor middleOf(const Tensor &low, const Tensor &high) {
  const Tensor near = maximum(minimum(abs(low), abs(high)), tiny);
  const Tensor far = finite(maximum(abs(low), abs(high)));
  const Tensor size = where(0.5 * far > near, sqrt(near) * sqrt(far), 0.5 * near + 0.5 * far);
  return where(low >= 0.0, size, where(high <= 0.0, -size, 0.0));
}

/// The family's own inverse, which fails only where a tail underflows, or else NaN.
Tensor guessOf(const Family &family, const LogTails &tails) {
  try {
    return where(tails.lower <= tails.upper, family.quantile(exp(tails.lower), Tail::Lower),
                 family.quantile(exp(tails.upper), Tail::Upper));
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::Unsupported)
      throw;
    return std::numeric_limits<double>::quiet_NaN();
  }
}

/// What the two searches share: a loop that narrows a range round the answer.
struct Bracket {
  Bracket(const Tensor &isNeeded, const Tensor &from, const Tensor &to)
      : shape(isNeeded.shape()), isActive(loop.add(isNeeded)), low(loop.add(expand(from, shape))),
        high(loop.add(expand(to, shape))), count(loop.add(zeros(shape))) {}

  /// Sets the next range, given whether the answer lies above x, and returns it.
  Bounds narrow(const Tensor &x, const Tensor &isAbove) {
    return {loop.carries[1].next = where(isActive && isAbove, x, low),
            loop.carries[2].next = where(isActive && !isAbove, x, high)};
  }
  /// The last value of a carry.
  Tensor finish(const Tensor &goesOn, size_t carry) {
    loop.carries[0].next = isActive && goesOn && count + 1 < mostSteps;
    loop.carries[3].next = count + 1;
    return detach(resultOf(loop.close(), carry));
  }

  WhileLoop loop{mostSteps};
  Shape shape;
  Tensor isActive, low, high, count;
};

} // namespace

// Newton's method takes over from bisection once the tail is of the right order.
Tensor invertTails(const Distribution &continuous, const LogTails &tails, const Bounds &range) {
  const Tensor target = minimum(tails.lower, tails.upper);
  const Tensor guess = guessOf(continuous.family(), tails);
  Bracket bracket(isFinite(target), range.lower, range.upper);
  const Tensor x = bracket.loop.add(expand(
      where(guess > range.lower && guess < range.upper, guess, middleOf(range.lower, range.upper)),
      bracket.shape));
  const Excess excess(continuous, tails, x);
  const auto [low, high, open, mayBeInfinite] = bracket.narrow(x, excess.value < 0.0);
  const Tensor step = excess.newtonStep(continuous, x), gap = abs(excess.value);
  const Tensor isNear = gap < maximum(8.0, -target);
  const Tensor next =
      where(isNear && x + step > low && x + step < high && bracket.count < mostNewtonSteps,
            x + step, middleOf(low, high));
  const Tensor goesOn =
      gap > 1e-10 && !(isNear && abs(step) <= 0x1p-51 * abs(x)) && next > low && next < high;
  bracket.loop.carries[4].next = where(bracket.isActive && goesOn, next, x);
  const Tensor found = bracket.finish(goesOn, 4);

  // One more step gives the last digits, and the derivatives.
  const Excess left(continuous, tails, found);
  const Tensor last = left.newtonStep(continuous, found);
  return where(tails.lower == -infinity, range.lower,
               where(tails.upper == -infinity, range.upper,
                     clamp(found + where(abs(left.value) < 1e-3 && isFinite(last), last, 0.0),
                           range.lower, range.upper)));
}

// The search strides out from the lower end, in steps that double, until it has passed the answer.
Tensor invertSteps(const Distribution &discrete, const LogTails &tails, const Bounds &range) {
  Bracket bracket(!isNan(tails.lower) && range.lower < range.upper, range.lower - 1.0, range.upper);
  const Tensor &low = bracket.low, &high = bracket.high;
  const Tensor stride = exp(std::numbers::ln2 * bracket.count);
  const Tensor x = floor(where(isFinite(low), minimum(low + stride + 0.5, 0.5 * (low + high)),
                               where(isFinite(high), high - stride, 0.0)));
  const Bounds next = bracket.narrow(x, Excess(discrete, tails, x).value < 0.0);
  return bracket.finish(next.upper - next.lower > 1.0, 2);
}

} // namespace ppl::detail
