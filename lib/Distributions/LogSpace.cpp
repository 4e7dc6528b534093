#include "Distributions/LogSpace.h"

#include "Distributions/Axes.h"
#include "Tensor/Primitives/Routines.h"

#include <boost/math/quadrature/gauss.hpp>

#include <numbers>

namespace ppl::detail {

Tensor log1mexp(const Tensor &x) {
  return where(x > -std::numbers::ln2, log(-expm1(x)), log1p(-exp(x)));
}

Tensor logDiffExp(const Tensor &a, const Tensor &b) {
  return where(b == -infinity, a, a + log1mexp(b - a));
}

Tensor logWeightedSum(const Tensor &weights, const Tensor &logs) {
  // Block the gradient where a log is -inf, since the slope upstream of it may be infinite.
  const Tensor x = where(logs == -infinity, -infinity, logs);
  const Tensor top = max(where(weights == 0.0, -infinity, detach(x)), -1);
  const Tensor shift = where(isFinite(top), top, 0.0);
  const Tensor total = sum(mulOrZero(weights, exp(x - unsqueeze(shift, -1))), -1);
  return where(total == 0.0, -infinity, log(total) + shift);
}

// For a large a the two terms cancel, and the difference of Stirling's series takes over, with an
// error below k / (120 a⁴). Compiled code evaluates both forms, so they are written in one x, whose
// logarithm lgamma computes anyway. The rounding of x cancels between its two terms.
Tensor logRising(const Tensor &a, const Tensor &k) {
  const Tensor isLarge = a > 1e3;
  const Tensor x = where(isLarge, 1.0, a) + k * where(isLarge, 1.0 / a, 1.0);
  const Tensor series = (k + (a - 0.5)) * log(x) - (x - 1.0) * (a + 1 / (12 * a) / x);
  return where(isLarge, series, lgamma(x)) + k * where(isLarge, log(a), 0.0) -
         where(isLarge, 0.0, lgamma(a));
}

Tensor fromLesserTail(const Tensor &logLower, const Tensor &logUpper, Tail tail) {
  const Tensor &own = tail == Tail::Lower ? logLower : logUpper;
  const Tensor &other = tail == Tail::Lower ? logUpper : logLower;
  return where(own <= other, own, where(other == -infinity, 0.0, log1mexp(other)));
}

Tensor logNormalMass(const Tensor &a, const Tensor &b) {
  const Tensor mirrored = a > -b;
  return logDiffExp(logNdtr(where(mirrored, -a, b)), logNdtr(where(mirrored, -b, a)));
}

Tensor logGammaTail(const Tensor &a, const Tensor &x, Tail tail) {
  return call(tail == Tail::Lower ? Routine::LogGammaCdf : Routine::LogGammaSurvival, {a, x});
}

Tensor logBetaTail(const Tensor &a, const Tensor &b, const Tensor &logit, Tail tail) {
  return tail == Tail::Lower ? call(Routine::LogBetaCdf, {a, b, logit})
                             : call(Routine::LogBetaCdf, {b, a, -logit});
}

Tensor logIntegral(const std::function<Tensor(const Tensor &)> &function, const Tensor &from,
                   const Tensor &length) {
  using Rule = boost::math::quadrature::gauss<double, 30>;
  std::vector<double> shares, logWeights;
  for (size_t i = 0; i < Rule::abscissa().size(); ++i)
    for (double side : {-0.5, 0.5}) {
      shares.push_back(0.5 + side * Rule::abscissa()[i]);
      logWeights.push_back(std::log(0.5 * Rule::weights()[i]));
    }
  const Tensor points = unsqueeze(from, -1) + unsqueeze(length, -1) * tensor(shares);
  return logsumexp(function(points) + tensor(logWeights), -1) + log(length);
}

Tensor logExponentialTail(const Tensor &x, Tail tail) {
  return tail == Tail::Upper ? -x : log1mexp(-x);
}

Tensor exponentialQuantile(const Tensor &probability, Tail tail) {
  return tail == Tail::Upper ? -log(probability) : -log1p(-probability);
}

Tensor logExponentialTailAtLog(const Tensor &logX, Tail tail) {
  const Tensor direct = logExponentialTail(exp(logX), tail);
  return tail == Tail::Upper ? direct : where(logX < -40.0, logX, where(logX > 7.0, 0.0, direct));
}

} // namespace ppl::detail
