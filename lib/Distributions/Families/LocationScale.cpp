// Families that shift, scale or fold one standard law. Each density is a sum whose terms depend on
// as little as they can, so that the compiler can hoist those that are scalar or known from the
// data.

#include "Distributions/Families/Parametric.h"
#include "Distributions/LogSpace.h"
#include "Distributions/Noise.h"
#include "Tensor/Primitives/Routines.h"
#include "ppl/Distributions/Families.h"

#include <cmath>
#include <numbers>

namespace ppl {

using namespace detail;
using std::numbers::ln2;
using std::numbers::pi;

namespace {

// The standard laws. `logKernel` minus `logNormaliser` is the log density. One that is folded also
// has `central`, which is P(|Z| <= z), and its inverse up to ½.

/// Both tails of a law from its `logCdf` and `icdf`.
template <class Law>
struct Symmetric {
  static Tensor logTail(const Tensor &z, Tail tail) {
    return Law::logCdf(tail == Tail::Lower ? z : -z);
  }
  static Tensor quantile(const Tensor &p, Tail tail) {
    return tail == Tail::Lower ? Law::icdf(p) : -Law::icdf(p);
  }
};

struct StandardNormal : Symmetric<StandardNormal> {
  static constexpr double logNormaliser = logSqrtTwoPi;
  static Tensor logKernel(const Tensor &z) { return -0.5 * square(z); }
  static Tensor draw(const Shape &shape) { return noise::normal(shape); }
  static Tensor logCdf(const Tensor &z) { return logNdtr(z); }
  static Tensor icdf(const Tensor &p) { return call(Routine::NormalQuantile, {log(p)}); }
  static Tensor central(const Tensor &z) { return erf(z / std::numbers::sqrt2); }
  // Uses a series for small p, which 1 + p would round away.
  static Tensor centralQuantile(const Tensor &p) {
    const Tensor w = std::sqrt(pi / 2) * p, s = square(w);
    return where(p < 2e-3, w * (1.0 + s * (1.0 / 6 + s * (7.0 / 120))), icdf(0.5 + 0.5 * p));
  }
};

struct StandardCauchy : Symmetric<StandardCauchy> {
  static constexpr double logNormaliser = logPi;
  static Tensor logKernel(const Tensor &z) { return -log1p(square(z)); }
  static Tensor draw(const Shape &shape) { return tan(pi * (noise::uniform(shape) - 0.5)); }
  static Tensor logCdf(const Tensor &z) {
    const Tensor isFar = abs(z) > 1.0, half = 0.5 * central(where(isFar, -1.0 / z, z));
    return where(isFar, where(z < 0.0, log(half), log1p(half)), log(0.5 + half));
  }
  static Tensor icdf(const Tensor &p) {
    const Tensor outer = where(p < 0.5, -1.0, 1.0) / tan(pi * minimum(p, 1.0 - p));
    return where(abs(p - 0.5) < 0.25, tan(pi * (p - 0.5)), outer);
  }
  static Tensor central(const Tensor &z) { return atan(z) / (pi / 2); }
  static Tensor centralQuantile(const Tensor &p) { return tan(pi / 2 * p); }
};

struct StandardLaplace : Symmetric<StandardLaplace> {
  static constexpr double logNormaliser = ln2;
  static Tensor logKernel(const Tensor &z) { return -abs(z); }
  static Tensor draw(const Shape &shape) { return icdf(noise::uniform(shape)); }
  static Tensor logCdf(const Tensor &z) { return where(z < 0.0, z - ln2, log1p(-0.5 * exp(-z))); }
  static Tensor icdf(const Tensor &p) { return where(p < 0.5, log(2.0 * p), -log(2.0 - 2.0 * p)); }
};

struct StandardLogistic : Symmetric<StandardLogistic> {
  static constexpr double logNormaliser = 0;
  static Tensor logKernel(const Tensor &z) { return -softplus(z) - softplus(-z); }
  static Tensor draw(const Shape &shape) { return icdf(noise::uniform(shape)); }
  static Tensor logCdf(const Tensor &z) { return logSigmoid(z); }
  static Tensor icdf(const Tensor &p) { return logit(p); }
};

/// -log x, for x from Exponential(1).
struct StandardGumbel {
  static constexpr double logNormaliser = 0;
  static Tensor logKernel(const Tensor &z) { return -z - exp(-z); }
  static Tensor draw(const Shape &shape) { return quantile(noise::uniform(shape), Tail::Lower); }
  static Tensor logTail(const Tensor &z, Tail tail) {
    return logExponentialTailAtLog(-z, opposite(tail));
  }
  static Tensor quantile(const Tensor &p, Tail tail) {
    return -log(exponentialQuantile(p, opposite(tail)));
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
  Tensor logTail(const Tensor &x, Tail tail) const override {
    return Standard::logTail((x - loc()) / scale(), tail);
  }
  Tensor quantile(const Tensor &p, Tail tail) const override {
    return loc() + scale() * Standard::quantile(p, tail);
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
  // logTail() and quantile() work from the smaller tail, since that one is accurate.
  Tensor logTail(const Tensor &x, Tail tail) const override {
    const Tensor z = x / scale();
    const Tensor below = Standard::central(z), logAbove = ln2 + Standard::logCdf(-z);
    return tail == Tail::Lower ? where(below < 0.5, log(below), log1p(-exp(logAbove)))
                               : where(below < 0.5, log1p(-below), logAbove);
  }
  Tensor quantile(const Tensor &p, Tail tail) const override {
    const Tensor below = tail == Tail::Lower ? p : 1.0 - p;
    const Tensor above = tail == Tail::Lower ? 1.0 - p : p;
    return scale() *
           where(below < 0.5, Standard::centralQuantile(below), -Standard::icdf(0.5 * above));
  }
  bool hasRsample() const override { return true; }
  Tensor draw(const Shape &batch) const override { return scale() * abs(Standard::draw(batch)); }

private:
  const Tensor &scale() const { return parameter(0); }
};

class LogNormalFamily final : public LocationScale<StandardNormal> {
public:
  LogNormalFamily(const Tensor &loc, const Tensor &scale)
      : LocationScale(loc, scale, "LogNormal") {}

  Constraint support() const override { return positive; }
  Tensor logDensity(const Tensor &x) const override {
    const Tensor logX = log(x);
    return LocationScale::logDensity(logX) - logX;
  }
  Tensor logTail(const Tensor &x, Tail tail) const override {
    return LocationScale::logTail(log(x), tail);
  }
  Tensor quantile(const Tensor &p, Tail tail) const override {
    return exp(LocationScale::quantile(p, tail));
  }
  Tensor draw(const Shape &batch) const override {
    return positiveAndFinite(exp(LocationScale::draw(batch)));
  }
};

/// The law of scale exp(z / concentration), for a standard logistic z.
class LogLogisticFamily final : public Parametric {
public:
  LogLogisticFamily(const Tensor &scale, const Tensor &concentration)
      : Parametric("LogLogistic", {{"scale", domains::positive, scale},
                                   {"concentration", domains::finitePositive, concentration}}) {}

  Constraint support() const override { return positive; }
  Tensor logDensity(const Tensor &x) const override {
    return StandardLogistic::logKernel(standardise(x)) - log(x) + log(concentration());
  }
  Tensor logTail(const Tensor &x, Tail tail) const override {
    return StandardLogistic::logTail(standardise(x), tail);
  }
  Tensor quantile(const Tensor &p, Tail tail) const override {
    return scale() * exp(StandardLogistic::quantile(p, tail) / concentration());
  }
  bool hasRsample() const override { return true; }
  Tensor draw(const Shape &batch) const override {
    return positiveAndFinite(quantile(noise::uniform(batch), Tail::Lower));
  }

private:
  const Tensor &scale() const { return parameter(0); }
  const Tensor &concentration() const { return parameter(1); }
  Tensor standardise(const Tensor &x) const { return concentration() * (log(x) - log(scale())); }
};

} // namespace

Normal::Normal(const Operand &loc, const Operand &scale)
    : Distribution(makeFamily<LocationScale<StandardNormal>>(loc, scale, "Normal")) {}
Cauchy::Cauchy(const Operand &loc, const Operand &scale)
    : Distribution(makeFamily<LocationScale<StandardCauchy>>(loc, scale, "Cauchy")) {}
Laplace::Laplace(const Operand &loc, const Operand &scale)
    : Distribution(makeFamily<LocationScale<StandardLaplace>>(loc, scale, "Laplace")) {}
Logistic::Logistic(const Operand &loc, const Operand &scale)
    : Distribution(makeFamily<LocationScale<StandardLogistic>>(loc, scale, "Logistic")) {}
Gumbel::Gumbel(const Operand &loc, const Operand &scale)
    : Distribution(makeFamily<LocationScale<StandardGumbel>>(loc, scale, "Gumbel")) {}
HalfNormal::HalfNormal(const Operand &scale)
    : Distribution(makeFamily<Half<StandardNormal>>(scale, "HalfNormal")) {}
HalfCauchy::HalfCauchy(const Operand &scale)
    : Distribution(makeFamily<Half<StandardCauchy>>(scale, "HalfCauchy")) {}
LogNormal::LogNormal(const Operand &loc, const Operand &scale)
    : Distribution(makeFamily<LogNormalFamily>(loc, scale)) {}
LogLogistic::LogLogistic(const Operand &scale, const Operand &concentration)
    : Distribution(makeFamily<LogLogisticFamily>(scale, concentration)) {}

} // namespace ppl
