#include "Distributions/Families/Parametric.h"
#include "Distributions/LogSpace.h"
#include "Distributions/Noise.h"
#include "ppl/Distributions/Families.h"

#include <numbers>

namespace ppl {

using namespace detail;
using std::numbers::ln2;

namespace {

Tensor logStandardDensity(const Tensor &z, const Tensor &skewness) {
  return logNdtr(skewness * z) - 0.5 * square(z) + (ln2 - logSqrtTwoPi);
}

/// log P(Z <= -h), for h and the skewness not negative. The usual difference of Φ and Owen's T
/// would cancel there. The log density falls at least as fast as a parabola with this slope and
/// curvature.
Tensor logThinTail(const Tensor &h, const Tensor &skewness) {
  const Tensor slope = h + skewness * maximum(skewness * h, 0.79);
  const Tensor curvature = 1.0 + 0.63 * square(skewness);
  const Tensor reach =
      2 * negligibleLog / (slope + sqrt(square(slope) + 2 * negligibleLog * curvature));
  const Tensor integral =
      logIntegral([&](const Tensor &t) { return logStandardDensity(-t, unsqueeze(skewness, -1)); },
                  h, detach(reach));
  return where(reach == 0.0, -infinity, integral);
}

class SkewNormalFamily final : public Parametric {
public:
  SkewNormalFamily(const Tensor &loc, const Tensor &scale, const Tensor &skewness)
      : Parametric("SkewNormal", {{"loc", domains::number, loc},
                                  {"scale", domains::positive, scale},
                                  {"skewness", domains::finite, skewness}}) {}

  Constraint support() const override { return real; }
  Tensor logDensity(const Tensor &x) const override {
    return logStandardDensity((x - loc()) / scale(), skewness()) - log(scale());
  }
  // |Z| is half normal, which gives the mass between -z and z, and the sum of the two tails beyond.
  Tensor logTail(const Tensor &x, Tail tail) const override {
    const Tensor z = (x - loc()) / scale(), isLeft = z <= 0.0, leansRight = skewness() >= 0.0;
    const Tensor h = where(isLeft, -z, z);
    const Tensor thin = logThinTail(h, where(leansRight, skewness(), -skewness()));
    const Tensor thick = logDiffExp(ln2 + logNdtr(-h), thin), isThin = isLeft == leansRight;
    const Tensor outer = where(isThin, thin, thick);
    const Tensor inner = log(erf(h / std::numbers::sqrt2) + exp(where(isThin, thick, thin)));
    return fromLesserTail(where(isLeft, outer, inner), where(isLeft, inner, outer), tail);
  }
  bool hasRsample() const override { return true; }
  Tensor draw(const Shape &batch) const override {
    const Tensor folded = abs(noise::normal(batch));
    return loc() +
           scale() * (skewness() * folded + noise::normal(batch)) / sqrt(1.0 + square(skewness()));
  }

private:
  const Tensor &loc() const { return parameter(0); }
  const Tensor &scale() const { return parameter(1); }
  const Tensor &skewness() const { return parameter(2); }
};

} // namespace

SkewNormal::SkewNormal(const Operand &loc, const Operand &scale, const Operand &skewness)
    : Distribution(makeFamily<SkewNormalFamily>(loc, scale, skewness)) {}

} // namespace ppl
