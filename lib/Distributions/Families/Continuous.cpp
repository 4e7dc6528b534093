// Continuous families of numbers that need no file of their own.

#include "Distributions/Families/Parametric.h"
#include "Distributions/LogSpace.h"
#include "Distributions/Noise.h"
#include "Distributions/Supports/Constraints.h"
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
  // Both tails beyond |z| are one of a beta law. That has no slope at 0, where a line takes over.
  Tensor logTail(const Tensor &x, Tail tail) const override {
    const Tensor z = (tail == Tail::Lower ? x - loc() : loc() - x) / scale();
    const Tensor beyond = logBetaTail(0.5 * df(), 0.5, log(df()) - 2.0 * log(abs(z)), Tail::Lower) -
                          std::numbers::ln2;
    const Tensor peak = exp(logHalfGammaRatio(0.5 * df()) - logSqrtTwoPi);
    return where(abs(z) < 1e-9, log(0.5 + z * peak), where(z < 0.0, beyond, log1p(-exp(beyond))));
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
    return logGammaTail(concentration(), rate() * x, tail);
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
    return logGammaTail(concentration(), rate() / x, opposite(tail));
  }
  Tensor draw(const Shape &batch) const override {
    return positiveAndFinite(exp(-logGammaDraw(batch)));
  }
};

Tensor isProportion(const Tensor &x) { return (x > 0.0) & (x < 1.0); }
constinit const Domain proportion{.expectation = "strictly between 0 and 1", .test = isProportion};

class BetaFamily final : public Parametric {
public:
  BetaFamily(const Tensor &concentration1, const Tensor &concentration0)
      : Parametric("Beta", {{"concentration1", domains::finitePositive, concentration1},
                            {"concentration0", domains::finitePositive, concentration0}}),
        a_(parameter(0)), b_(parameter(1)), total_(a_ + b_) {}
  BetaFamily(const Tensor &mean, const Tensor &concentration, std::string_view name)
      : Parametric(name, {{"mean", proportion, mean},
                          {"concentration", domains::finitePositive, concentration}}),
        a_(parameter(0) * parameter(1)), b_((1.0 - parameter(0)) * parameter(1)),
        total_(parameter(1)) {}

  Constraint support() const override { return unitInterval; }
  Tensor logDensity(const Tensor &x) const override {
    return xlogy(a() - 1.0, x) + xlog1py(b() - 1.0, -x) +
           (lgamma(total_) - lgamma(a()) - lgamma(b()));
  }
  Tensor logTail(const Tensor &x, Tail tail) const override {
    return logBetaTail(a(), b(), logit(x), tail);
  }
  bool hasRsample() const override { return true; }
  // x / (x + y) for Gamma draws x and y, through their logarithms, since both may underflow.
  Tensor draw(const Shape &batch) const override {
    const Tensor logX = noise::logGamma(a(), batch), logY = noise::logGamma(b(), batch);
    return clamp(sigmoid(logX - logY), tiny, 1 - 0x1p-53);
  }

private:
  const Tensor &a() const { return a_; }
  const Tensor &b() const { return b_; }

  Tensor a_, b_, total_;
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
Uniform::Uniform(const Operand &low, const Operand &high)
    : Distribution(makeFamily<UniformFamily>(low, high)) {}
Beta::Beta(const Operand &concentration1, const Operand &concentration0)
    : Distribution(makeFamily<BetaFamily>(concentration1, concentration0)) {}
BetaProportion::BetaProportion(const Operand &mean, const Operand &concentration)
    : Distribution(makeFamily<BetaFamily>(mean, concentration, "BetaProportion")) {}

} // namespace ppl
