// The normal law on an interval. Masses are kept as logarithms, and measured from the nearer tail.

#include "Distributions/Families/Parametric.h"
#include "Distributions/LogSpace.h"
#include "Distributions/Noise.h"
#include "Distributions/Supports/Constraints.h"
#include "Tensor/Primitives/Routines.h"
#include "ppl/Distributions/Families.h"

#include <cmath>

namespace ppl {

using namespace detail;

namespace {

class TruncatedNormalFamily final : public Parametric {
public:
  TruncatedNormalFamily(const Tensor &loc, const Tensor &scale, const Tensor &low,
                        const Tensor &high)
      : Parametric("TruncatedNormal", {{"loc", domains::number, loc},
                                       {"scale", domains::finitePositive, scale},
                                       {"low", domains::unchecked, low},
                                       {"high", domains::unchecked, high}}) {}

  Constraint support() const override {
    return rangeOf({.lower = low(), .upper = high(), .mayBeInfinite = true});
  }
  std::vector<Requirement> requirements() const override {
    std::vector<Requirement> result = Parametric::requirements();
    result.push_back(require(2, "less than high", low() < high()));
    return result;
  }
  Tensor logDensity(const Tensor &x) const override {
    return -0.5 * square(standardise(x)) - (log(scale()) + logSqrtTwoPi + logMass());
  }
  Tensor logTail(const Tensor &x, Tail tail) const override {
    const Tensor z = standardise(x);
    return fromLesserTail(logNormalMass(bound(low()), z) - logMass(),
                          logNormalMass(z, bound(high())) - logMass(), tail);
  }
  // Φ(z) is the mean of its values at the bounds, weighted by the two tails. So is Φ(-z).
  Tensor quantile(const Tensor &p, Tail tail) const override {
    const Tensor logBelow = tail == Tail::Lower ? log(p) : log1p(-p);
    const Tensor logAbove = tail == Tail::Lower ? log1p(-p) : log(p);
    auto logMean = [&](double side) {
      return logaddexp(logAbove + logNdtr(side * bound(low())),
                       logBelow + logNdtr(side * bound(high())));
    };
    const Tensor left = logMean(1), right = logMean(-1);
    const Tensor z =
        where(left <= right, 1.0, -1.0) * call(Routine::NormalQuantile, {minimum(left, right)});
    return clamp(loc() + scale() * z, low(), high());
  }
  bool hasRsample() const override { return true; }
  Tensor draw(const Shape &batch) const override {
    return quantile(noise::uniform(batch), Tail::Lower);
  }

private:
  const Tensor &loc() const { return parameter(0); }
  const Tensor &scale() const { return parameter(1); }
  const Tensor &low() const { return parameter(2); }
  const Tensor &high() const { return parameter(3); }

  Tensor standardise(const Tensor &x) const { return (x - loc()) / scale(); }
  /// An infinite bound passes no gradient.
  Tensor bound(const Tensor &x) const { return where(isFinite(x), standardise(x), detach(x)); }
  Tensor logMass() const {
    if (literalOf(high()) == HUGE_VAL)
      return logNdtr(-bound(low()));
    if (literalOf(low()) == -HUGE_VAL)
      return logNdtr(bound(high()));
    return logNormalMass(bound(low()), bound(high()));
  }
};

} // namespace

TruncatedNormal::TruncatedNormal(const Operand &loc, const Operand &scale, const Operand &low,
                                 const Operand &high)
    : Distribution(makeFamily<TruncatedNormalFamily>(loc, scale, low, high)) {}

} // namespace ppl
