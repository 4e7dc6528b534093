// Continuous families of numbers, other than those of LocationScale.cpp.

#include "Distributions/Families/Parametric.h"
#include "Distributions/LogSpace.h"
#include "Distributions/Noise.h"
#include "Distributions/Supports/Constraints.h"
#include "Tensor/Primitives/Routines.h"
#include "ppl/Distributions/Families.h"

#include <numbers>

namespace ppl {

using namespace detail;

namespace {

/// log Γ(a + ½) - log Γ(a) - ½ log a. For a large a these terms cancel, and the asymptotic series
/// takes over; its first omitted term is below 2e-18.
Tensor logHalfGammaRatio(const Tensor &a) {
  const Tensor r = 1.0 / a, s = square(r);
  const Tensor series = r * (-1.0 / 8 + s * (1.0 / 192 + s * (-1.0 / 640 + s * (17.0 / 14336))));
  return where(a > 50.0, series, lgamma(a + 0.5) - lgamma(a) - 0.5 * log(a));
}

class StudentTFamily final : public Parametric {
public:
  StudentTFamily(const Tensor &df, const Tensor &loc, const Tensor &scale)
      : Parametric("StudentT", {{"df", domains::finitePositive, df},
                                {"loc", domains::number, loc},
                                {"scale", domains::positive, scale}}) {}

  Constraint support() const override { return real; }
  Tensor logDensity(const Tensor &x) const override {
    const Tensor half = 0.5 * df();
    return (-0.5 - half) * log1p(square((x - loc()) / scale()) / df()) - log(scale()) +
           (logHalfGammaRatio(half) - logSqrtTwoPi);
  }
  bool hasRsample() const override { return true; }
  Tensor draw(const Shape &batch) const override {
    const Tensor spread = noise::studentSpread(df(), batch);
    return finite(loc() + scale() * spread * noise::normal(batch));
  }

private:
  const Tensor &df() const { return parameter(0); }
  const Tensor &loc() const { return parameter(1); }
  const Tensor &scale() const { return parameter(2); }
};

class ExponentialFamily final : public Parametric {
public:
  explicit ExponentialFamily(const Tensor &rate)
      : Parametric("Exponential", {{"rate", domains::finitePositive, rate}}) {}

  Constraint support() const override { return nonnegative; }
  Tensor logDensity(const Tensor &x) const override { return log(rate()) - rate() * x; }
  Tensor logTail(const Tensor &x, Tail tail) const override {
    return logExponentialTail(rate() * x, tail);
  }
  Tensor quantile(const Tensor &p, Tail tail) const override {
    return exponentialQuantile(p, tail) / rate();
  }
  bool hasRsample() const override { return true; }
  Tensor draw(const Shape &batch) const override {
    return quantile(noise::uniform(batch), Tail::Upper);
  }

private:
  const Tensor &rate() const { return parameter(0); }
};

/// The law of scale xᵖ, for x from Exponential(1) and p = 1 / concentration.
class WeibullFamily final : public Parametric {
public:
  WeibullFamily(const Tensor &scale, const Tensor &concentration)
      : Parametric("Weibull", {{"scale", domains::positive, scale},
                               {"concentration", domains::finitePositive, concentration}}) {}

  Constraint support() const override { return positive; }
  Tensor logDensity(const Tensor &x) const override {
    const Tensor logX = log(x), t = logHazard(logX);
    return t - exp(t) - logX + log(concentration());
  }
  Tensor logTail(const Tensor &x, Tail tail) const override {
    return logExponentialTailAtLog(logHazard(log(x)), tail);
  }
  Tensor quantile(const Tensor &p, Tail tail) const override {
    return scale() * pow(exponentialQuantile(p, tail), 1.0 / concentration());
  }
  bool hasRsample() const override { return true; }
  Tensor draw(const Shape &batch) const override {
    return positiveAndFinite(quantile(noise::uniform(batch), Tail::Upper));
  }

private:
  const Tensor &scale() const { return parameter(0); }
  const Tensor &concentration() const { return parameter(1); }
  Tensor logHazard(const Tensor &logX) const { return concentration() * (logX - log(scale())); }
};

/// The bare density is +inf at an infinite scale, so compiled code cannot skip that test.
Tensor isScale(const Tensor &x) { return positive.check(x); }
constinit const Domain paretoScale{.expectation = "positive and finite", .test = isScale};

/// The law of scale exp(x), for x from Exponential(alpha).
class ParetoFamily final : public Parametric {
public:
  ParetoFamily(const Tensor &scale, const Tensor &alpha)
      : Parametric("Pareto",
                   {{"scale", paretoScale, scale}, {"alpha", domains::finitePositive, alpha}}) {}

  Constraint support() const override { return greaterThanEq(scale()); }
  Tensor logDensity(const Tensor &x) const override { return log(alpha()) - log(x) - hazard(x); }
  Tensor logTail(const Tensor &x, Tail tail) const override {
    return logExponentialTail(hazard(x), tail);
  }
  Tensor quantile(const Tensor &p, Tail tail) const override {
    return scale() * exp(exponentialQuantile(p, tail) / alpha());
  }
  bool hasRsample() const override { return true; }
  Tensor draw(const Shape &batch) const override {
    return positiveAndFinite(quantile(noise::uniform(batch), Tail::Upper));
  }

private:
  const Tensor &scale() const { return parameter(0); }
  const Tensor &alpha() const { return parameter(1); }
  // α log(x / scale). log1p is accurate near the scale, but its argument may overflow far from it.
  Tensor hazard(const Tensor &x) const {
    const Tensor excess = (x - scale()) / scale();
    return alpha() * where(excess < 1.0, log1p(excess), log(x) - log(scale()));
  }
};

/// What Gamma, Chi2 and InverseGamma share.
class ConcentrationRate : public Parametric {
public:
  ConcentrationRate(const Tensor &concentration, const Tensor &rate, std::string_view name)
      : Parametric(name, {{"concentration", domains::finitePositive, concentration},
                          {"rate", domains::finitePositive, rate}}),
        concentration_(parameter(0)), rate_(parameter(1)) {}
  explicit ConcentrationRate(const Tensor &df)
      : Parametric("Chi2", {{"df", domains::finitePositive, df}}), concentration_(0.5 * df),
        rate_(0.5) {}

  bool hasRsample() const final { return true; }

protected:
  const Tensor &concentration() const { return concentration_; }
  const Tensor &rate() const { return rate_; }
  Tensor logConstant() const { return concentration() * log(rate()) - lgamma(concentration()); }
  /// The log probability of a tail of Gamma(concentration, 1).
  Tensor logStandardTail(const Tensor &x, Tail tail) const {
    return call(tail == Tail::Lower ? Routine::LogGammaCdf : Routine::LogGammaSurvival,
                {concentration(), x});
  }
  Tensor logGammaDraw(const Shape &batch) const {
    return noise::logGamma(concentration(), batch) - log(rate());
  }

private:
  Tensor concentration_;
  Tensor rate_;
};

class GammaFamily final : public ConcentrationRate {
public:
  using ConcentrationRate::ConcentrationRate;

  Constraint support() const override { return nonnegative; }
  Tensor logDensity(const Tensor &x) const override {
    return xlogy(concentration() - 1.0, x) - rate() * x + logConstant();
  }
  Tensor logTail(const Tensor &x, Tail tail) const override {
    return logStandardTail(rate() * x, tail);
  }
  Tensor draw(const Shape &batch) const override {
    return positiveAndFinite(exp(logGammaDraw(batch)));
  }
};

class InverseGammaFamily final : public ConcentrationRate {
public:
  using ConcentrationRate::ConcentrationRate;

  Constraint support() const override { return positive; }
  Tensor logDensity(const Tensor &x) const override {
    return (-1.0 - concentration()) * log(x) - rate() / x + logConstant();
  }
  Tensor logTail(const Tensor &x, Tail tail) const override {
    return logStandardTail(rate() / x, opposite(tail));
  }
  Tensor draw(const Shape &batch) const override {
    return positiveAndFinite(exp(-logGammaDraw(batch)));
  }
};

class VonMisesFamily final : public Parametric {
public:
  VonMisesFamily(const Tensor &loc, const Tensor &concentration)
      : Parametric("VonMises", {{"loc", domains::number, loc},
                                {"concentration", domains::finitePositive, concentration}}) {}

  Constraint support() const override { return real; }
  // κ (cos d - 1) is -2 κ sin²(d / 2), which does not cancel.
  Tensor logDensity(const Tensor &x) const override {
    return -2.0 * concentration() * square(sin(0.5 * (x - loc()))) -
           (call(Routine::LogScaledBessel, {concentration()}) + 2 * logSqrtTwoPi);
  }
  Tensor draw(const Shape &batch) const override {
    constexpr double turn = 2 * std::numbers::pi;
    const Tensor angle = loc() + noise::vonMises(concentration(), batch);
    return angle - turn * floor(angle / turn + 0.5);
  }

private:
  const Tensor &loc() const { return parameter(0); }
  const Tensor &concentration() const { return parameter(1); }
};

class BetaFamily final : public Parametric {
public:
  BetaFamily(const Tensor &concentration1, const Tensor &concentration0)
      : Parametric("Beta", {{"concentration1", domains::finitePositive, concentration1},
                            {"concentration0", domains::finitePositive, concentration0}}) {}

  Constraint support() const override { return unitInterval; }
  Tensor logDensity(const Tensor &x) const override {
    return xlogy(a() - 1.0, x) + xlog1py(b() - 1.0, -x) +
           (lgamma(a() + b()) - lgamma(a()) - lgamma(b()));
  }
  bool hasRsample() const override { return true; }
  // x / (x + y) for Gamma draws x and y, through their logarithms, since both may underflow.
  Tensor draw(const Shape &batch) const override {
    const Tensor logX = noise::logGamma(a(), batch), logY = noise::logGamma(b(), batch);
    return clamp(sigmoid(logX - logY), tiny, 1 - 0x1p-53);
  }

private:
  const Tensor &a() const { return parameter(0); }
  const Tensor &b() const { return parameter(1); }
};

class UniformFamily final : public Parametric {
public:
  UniformFamily(const Tensor &low, const Tensor &high)
      : Parametric("Uniform",
                   {{"low", domains::unchecked, low}, {"high", domains::unchecked, high}}) {}

  Constraint support() const override { return rangeOf({low(), high()}); }
  std::vector<Requirement> requirements() const override {
    return {require(0, "less than high, by a finite amount", positive.check(high() - low()))};
  }
  Tensor logDensity(const Tensor &) const override { return -log(high() - low()); }
  Tensor logTail(const Tensor &x, Tail tail) const override {
    return log((tail == Tail::Lower ? x - low() : high() - x) / (high() - low()));
  }
  Tensor quantile(const Tensor &p, Tail tail) const override {
    const Tensor length = (high() - low()) * p;
    return tail == Tail::Lower ? minimum(low() + length, high()) : maximum(high() - length, low());
  }
  bool hasRsample() const override { return true; }
  Tensor draw(const Shape &batch) const override {
    return quantile(noise::uniform(batch), Tail::Lower);
  }

private:
  const Tensor &low() const { return parameter(0); }
  const Tensor &high() const { return parameter(1); }
};

} // namespace

StudentT::StudentT(const Operand &df, const Operand &loc, const Operand &scale)
    : Distribution(makeFamily<StudentTFamily>(df, loc, scale)) {}
Exponential::Exponential(const Operand &rate) : Distribution(makeFamily<ExponentialFamily>(rate)) {}
Gamma::Gamma(const Operand &concentration, const Operand &rate)
    : Distribution(makeFamily<GammaFamily>(concentration, rate, "Gamma")) {}
InverseGamma::InverseGamma(const Operand &concentration, const Operand &rate)
    : Distribution(makeFamily<InverseGammaFamily>(concentration, rate, "InverseGamma")) {}
Chi2::Chi2(const Operand &df) : Distribution(makeFamily<GammaFamily>(df)) {}
Weibull::Weibull(const Operand &scale, const Operand &concentration)
    : Distribution(makeFamily<WeibullFamily>(scale, concentration)) {}
Pareto::Pareto(const Operand &scale, const Operand &alpha)
    : Distribution(makeFamily<ParetoFamily>(scale, alpha)) {}
VonMises::VonMises(const Operand &loc, const Operand &concentration)
    : Distribution(makeFamily<VonMisesFamily>(loc, concentration)) {}
Uniform::Uniform(const Operand &low, const Operand &high)
    : Distribution(makeFamily<UniformFamily>(low, high)) {}
Beta::Beta(const Operand &concentration1, const Operand &concentration0)
    : Distribution(makeFamily<BetaFamily>(concentration1, concentration0)) {}

} // namespace ppl
