// Continuous families of numbers. Each density is a sum whose terms depend on as little as they
// can, so that the compiler can hoist those that are scalar or known from the data.

#include "Distributions/Noise.h"
#include "Distributions/Parametric.h"
#include "ppl/Distributions/Families.h"

#include <numbers>

namespace ppl {

using namespace detail;
using std::numbers::ln2;

namespace {

// Standard symmetric laws, for the families that shift, scale or fold them. `logKernel` minus
// `logNormaliser` is the log density.

struct StandardNormal {
  static constexpr double logNormaliser = logSqrtTwoPi;
  static Tensor logKernel(const Tensor &z) { return -0.5 * square(z); }
  static Tensor draw(const Shape &shape) { return noise::normal(shape); }
};

struct StandardCauchy {
  static constexpr double logNormaliser = logPi;
  static Tensor logKernel(const Tensor &z) { return -log1p(square(z)); }
  static Tensor draw(const Shape &shape) {
    return tan(std::numbers::pi * (noise::uniform(shape) - 0.5));
  }
};

struct StandardLaplace {
  static constexpr double logNormaliser = ln2;
  static Tensor logKernel(const Tensor &z) { return -abs(z); }
  static Tensor draw(const Shape &shape) {
    const Tensor u = 2.0 * noise::uniform(shape) - 1.0;
    return -sign(u) * log1p(-abs(u));
  }
};

template <class Standard>
class LocationScale : public Parametric {
public:
  LocationScale(const Tensor &loc, const Tensor &scale, std::string_view name)
      : Parametric(name, {{"loc", domains::number, loc}, {"scale", domains::positive, scale}}) {}

  Constraint support() const override { return real; }
  Tensor logDensity(const Tensor &x) const override {
    return Standard::logKernel((x - loc()) / scale()) - (log(scale()) + Standard::logNormaliser);
  }
  bool hasRsample() const override { return true; }
  Tensor draw(const Shape &batch) const override { return loc() + scale() * Standard::draw(batch); }

private:
  const Tensor &loc() const { return parameter(0); }
  const Tensor &scale() const { return parameter(1); }
};

template <class Standard>
class Half final : public Parametric {
public:
  Half(const Tensor &scale, std::string_view name)
      : Parametric(name, {{"scale", domains::positive, scale}}) {}

  Constraint support() const override { return nonnegative; }
  Tensor logDensity(const Tensor &x) const override {
    return Standard::logKernel(x / scale()) - (log(scale()) + (Standard::logNormaliser - ln2));
  }
  bool hasRsample() const override { return true; }
  Tensor draw(const Shape &batch) const override { return scale() * abs(Standard::draw(batch)); }

private:
  const Tensor &scale() const { return parameter(0); }
};

/// Keeps a draw that underflowed or overflowed where its density is finite.
Tensor positiveAndFinite(const Tensor &x) {
  return clamp(x, tiny, std::numeric_limits<double>::max());
}

class LogNormalFamily final : public LocationScale<StandardNormal> {
public:
  LogNormalFamily(const Tensor &loc, const Tensor &scale)
      : LocationScale(loc, scale, "LogNormal") {}

  Constraint support() const override { return positive; }
  Tensor logDensity(const Tensor &x) const override {
    const Tensor logX = log(x);
    return LocationScale::logDensity(logX) - logX;
  }
  Tensor draw(const Shape &batch) const override {
    return positiveAndFinite(exp(LocationScale::draw(batch)));
  }
};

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
  Tensor draw(const Shape &batch) const override {
    constexpr double huge = std::numeric_limits<double>::max();
    const Tensor half = 0.5 * df();
    const Tensor spread = exp(0.5 * (log(half) - noise::logGamma(half, batch)));
    return clamp(loc() + scale() * spread * noise::normal(batch), -huge, huge);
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
  bool hasRsample() const override { return true; }
  Tensor draw(const Shape &batch) const override { return -log(noise::uniform(batch)) / rate(); }

private:
  const Tensor &rate() const { return parameter(0); }
};

/// What Gamma and InverseGamma share.
class ConcentrationRate : public Parametric {
public:
  ConcentrationRate(const Tensor &concentration, const Tensor &rate, std::string_view name)
      : Parametric(name, {{"concentration", domains::finitePositive, concentration},
                          {"rate", domains::finitePositive, rate}}) {}

protected:
  const Tensor &concentration() const { return parameter(0); }
  const Tensor &rate() const { return parameter(1); }
  Tensor logConstant() const { return concentration() * log(rate()) - lgamma(concentration()); }
  Tensor logGammaDraw(const Shape &batch) const {
    return noise::logGamma(concentration(), batch) - log(rate());
  }
};

class GammaFamily final : public ConcentrationRate {
public:
  using ConcentrationRate::ConcentrationRate;

  Constraint support() const override { return nonnegative; }
  Tensor logDensity(const Tensor &x) const override {
    return xlogy(concentration() - 1.0, x) - rate() * x + logConstant();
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
  Tensor draw(const Shape &batch) const override {
    return positiveAndFinite(exp(-logGammaDraw(batch)));
  }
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

  Constraint support() const override { return interval(low(), high()); }
  std::vector<Requirement> requirements() const override {
    return {require(0, "less than high, by a finite amount", positive.check(high() - low()))};
  }
  Tensor logDensity(const Tensor &) const override { return -log(high() - low()); }
  bool hasRsample() const override { return true; }
  Tensor draw(const Shape &batch) const override {
    return minimum(low() + (high() - low()) * noise::uniform(batch), high());
  }

private:
  const Tensor &low() const { return parameter(0); }
  const Tensor &high() const { return parameter(1); }
};

} // namespace

Normal::Normal(const Operand &loc, const Operand &scale)
    : Distribution(makeFamily<LocationScale<StandardNormal>>(loc, scale, "Normal")) {}
Cauchy::Cauchy(const Operand &loc, const Operand &scale)
    : Distribution(makeFamily<LocationScale<StandardCauchy>>(loc, scale, "Cauchy")) {}
Laplace::Laplace(const Operand &loc, const Operand &scale)
    : Distribution(makeFamily<LocationScale<StandardLaplace>>(loc, scale, "Laplace")) {}
StudentT::StudentT(const Operand &df, const Operand &loc, const Operand &scale)
    : Distribution(makeFamily<StudentTFamily>(df, loc, scale)) {}
HalfNormal::HalfNormal(const Operand &scale)
    : Distribution(makeFamily<Half<StandardNormal>>(scale, "HalfNormal")) {}
HalfCauchy::HalfCauchy(const Operand &scale)
    : Distribution(makeFamily<Half<StandardCauchy>>(scale, "HalfCauchy")) {}
LogNormal::LogNormal(const Operand &loc, const Operand &scale)
    : Distribution(makeFamily<LogNormalFamily>(loc, scale)) {}
Exponential::Exponential(const Operand &rate) : Distribution(makeFamily<ExponentialFamily>(rate)) {}
Gamma::Gamma(const Operand &concentration, const Operand &rate)
    : Distribution(makeFamily<GammaFamily>(concentration, rate, "Gamma")) {}
InverseGamma::InverseGamma(const Operand &concentration, const Operand &rate)
    : Distribution(makeFamily<InverseGammaFamily>(concentration, rate, "InverseGamma")) {}
Uniform::Uniform(const Operand &low, const Operand &high)
    : Distribution(makeFamily<UniformFamily>(low, high)) {}
Beta::Beta(const Operand &concentration1, const Operand &concentration0)
    : Distribution(makeFamily<BetaFamily>(concentration1, concentration0)) {}

} // namespace ppl
