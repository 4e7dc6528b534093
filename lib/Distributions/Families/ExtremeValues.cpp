// The laws of maxima, and of excesses over a threshold. With the concentration ξ, each is that of
// loc + scale (exp(ξ w) - 1) / ξ, for a w from Gumbel(0, 1) or from Exponential(1).

#include "Distributions/Families/Parametric.h"
#include "Distributions/LogSpace.h"
#include "Distributions/Noise.h"
#include "ppl/Distributions/Families.h"

namespace ppl {

using namespace detail;

namespace {

class Bent : public Parametric {
public:
  Bent(const Tensor &loc, const Tensor &scale, const Tensor &concentration, std::string_view name)
      : Parametric(name, {{"loc", domains::finite, loc},
                          {"scale", domains::finitePositive, scale},
                          {"concentration", domains::finite, concentration}}) {}

  bool hasRsample() const final { return true; }
  Tensor draw(const Shape &batch) const final {
    return finite(quantile(noise::uniform(batch), Tail::Upper));
  }

protected:
  const Tensor &loc() const { return parameter(0); }
  /// The end of the support on the side where there is one, for a concentration of this sign.
  Tensor end(int sign) const {
    return where(sign * xi() > 0.0, loc() - scale() / xi(), -sign * infinity);
  }

  // Near ξ = 0 the quotients lose the digits of their slopes, and series take over.
  Tensor straightened(const Tensor &x) const {
    const Tensor z = (x - loc()) / scale(), u = xi() * z;
    const Tensor series = 1.0 - u * (0.5 - u * (1.0 / 3 - u * (0.25 - u * (0.2 - u / 6))));
    return where(abs(u) < seriesEnd, z * series, log1p(maximum(u, -1.0)) / xi());
  }
  Tensor bent(const Tensor &w) const {
    const Tensor u = mulOrZero(xi(), w);
    const Tensor series = 1.0 + u * (0.5 + u * (1.0 / 6 + u * (1.0 / 24 + u / 120)));
    return loc() + scale() * where(abs(u) < seriesEnd, w * series, expm1(u) / xi());
  }
  /// log(exp(-w) dw / dx)
  Tensor logExponentialDensity(const Tensor &w) const {
    return -mulOrZero(1.0 + xi(), w) - log(scale());
  }

private:
  static constexpr double seriesEnd = 2e-3;

  const Tensor &scale() const { return parameter(1); }
  const Tensor &xi() const { return parameter(2); }
};

class ExtremeValueFamily final : public Bent {
public:
  using Bent::Bent;

  Constraint support() const override { return interval(end(1), end(-1)); }
  Tensor logDensity(const Tensor &x) const override {
    const Tensor w = straightened(x);
    return where(w == -infinity, -infinity, logExponentialDensity(w) - exp(-w));
  }
  Tensor logTail(const Tensor &x, Tail tail) const override {
    return logExponentialTailAtLog(-straightened(x), opposite(tail));
  }
  Tensor quantile(const Tensor &p, Tail tail) const override {
    return bent(-log(exponentialQuantile(p, opposite(tail))));
  }
};

class GeneralizedParetoFamily final : public Bent {
public:
  using Bent::Bent;

  Constraint support() const override { return interval(loc(), end(-1)); }
  Tensor logDensity(const Tensor &x) const override {
    return logExponentialDensity(straightened(x));
  }
  Tensor logTail(const Tensor &x, Tail tail) const override {
    return logExponentialTail(straightened(x), tail);
  }
  Tensor quantile(const Tensor &p, Tail tail) const override {
    return bent(exponentialQuantile(p, tail));
  }
};

} // namespace

GeneralizedExtremeValue::GeneralizedExtremeValue(const Operand &loc, const Operand &scale,
                                                 const Operand &concentration)
    : Distribution(
          makeFamily<ExtremeValueFamily>(loc, scale, concentration, "GeneralizedExtremeValue")) {}
GeneralizedPareto::GeneralizedPareto(const Operand &loc, const Operand &scale,
                                     const Operand &concentration)
    : Distribution(
          makeFamily<GeneralizedParetoFamily>(loc, scale, concentration, "GeneralizedPareto")) {}

} // namespace ppl
