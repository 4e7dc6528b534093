// Families of counts.

#include "Distributions/Families/Chance.h"
#include "Distributions/LogSpace.h"
#include "Distributions/Noise.h"

namespace ppl {

using namespace detail;

namespace {

class BernoulliFamily final : public Parametric {
public:
  explicit BernoulliFamily(const Chance &chance)
      : Parametric("Bernoulli", {chance.parameter()}), chance_(chance) {}

  Constraint support() const override { return boolean; }
  Tensor logDensity(const Tensor &y) const override { return chance_.logTrial(y); }
  Tensor logTail(const Tensor &, Tail tail) const override {
    return tail == Tail::Lower ? chance_.logFailure() : chance_.logSuccess();
  }
  Tensor draw(const Shape &batch) const override {
    return asReal(noise::uniform(batch) < chance_.success());
  }
  bool hasEnumerateSupport() const override { return true; }
  Tensor supportValues() const override { return tensor({0.0, 1.0}); }

private:
  Chance chance_;
};

/// The number of successes in some trials, whose total is the parameter at a given position.
template <size_t Position>
class OutOfTotal : public Parametric {
public:
  using Parametric::Parametric;

  Constraint support() const final { return integerInterval(0, n()); }
  bool hasEnumerateSupport() const final { return true; }
  /// The values from 0 up to the greatest total count in the batch.
  Tensor supportValues() const final {
    return asReal(arange(Size(max(where(nonnegativeInteger.check(n()), n(), 0.0))) + 1));
  }

protected:
  const Tensor &n() const { return parameter(Position); }
  Tensor logArrangements(const Tensor &successes, const Tensor &failures) const {
    return lgamma(n() + 1.0) - lgamma(successes + 1.0) - lgamma(failures + 1.0);
  }
};

class BinomialFamily final : public OutOfTotal<0> {
public:
  BinomialFamily(const Tensor &totalCount, const Chance &chance)
      : OutOfTotal("Binomial", {{"total_count", domains::count, totalCount}, chance.parameter()}),
        chance_(chance) {}

  Tensor logDensity(const Tensor &k) const override {
    const Tensor failures = n() - k;
    return logArrangements(k, failures) + chance_.logSequence(k, failures);
  }
  Tensor logTail(const Tensor &k, Tail tail) const override {
    return logBetaTail(k + 1.0, n() - k, chance_.logOdds(), opposite(tail));
  }
  Tensor draw(const Shape &batch) const override {
    return noise::binomial(n(), chance_.success(), chance_.failure(), batch);
  }

private:
  Chance chance_;
};

class BetaBinomialFamily final : public OutOfTotal<2> {
public:
  BetaBinomialFamily(const Tensor &concentration1, const Tensor &concentration0,
                     const Tensor &totalCount)
      : OutOfTotal("BetaBinomial", {{"concentration1", domains::finitePositive, concentration1},
                                    {"concentration0", domains::finitePositive, concentration0},
                                    {"total_count", domains::count, totalCount}}) {}

  Tensor logDensity(const Tensor &k) const override {
    const Tensor failures = n() - k;
    return logArrangements(k, failures) + logRising(a(), k) + logRising(b(), failures) -
           logRising(a() + b(), n());
  }
  Tensor draw(const Shape &batch) const override {
    const Tensor logX = noise::logGamma(a(), batch), logY = noise::logGamma(b(), batch);
    return noise::binomial(n(), sigmoid(logX - logY), sigmoid(logY - logX), batch);
  }

private:
  const Tensor &a() const { return parameter(0); }
  const Tensor &b() const { return parameter(1); }
};

Tensor isAboveZero(const Tensor &x) { return (x > 0.0) & (x <= 1.0); }
constinit const Domain aboveZero{.expectation = "more than 0 and at most 1", .test = isAboveZero};

class GeometricFamily final : public Parametric {
public:
  explicit GeometricFamily(const Chance &chance)
      : Parametric("Geometric", {chance.parameter(aboveZero)}), chance_(chance) {}

  Constraint support() const override { return nonnegativeInteger; }
  Tensor logDensity(const Tensor &k) const override { return chance_.logSequence(1.0, k); }
  Tensor logTail(const Tensor &k, Tail tail) const override {
    return logExponentialTail(-(k + 1.0) * chance_.logFailure(), tail);
  }
  Tensor draw(const Shape &batch) const override {
    return floor(log(noise::uniform(batch)) / chance_.logFailure());
  }

private:
  Chance chance_;
};

Tensor isBelowOne(const Tensor &x) { return (x >= 0.0) & (x < 1.0); }
constinit const Domain belowOne{.expectation = "at least 0 and less than 1", .test = isBelowOne};

class NegativeBinomialFamily final : public Parametric {
public:
  NegativeBinomialFamily(const Tensor &totalCount, const Chance &chance)
      : Parametric("NegativeBinomial", {{"total_count", domains::finiteNonnegative, totalCount},
                                        chance.parameter(belowOne)}),
        r_(parameter(0)), chance_(chance) {}
  NegativeBinomialFamily(const Tensor &mean, const Tensor &concentration)
      : Parametric("NegativeBinomial2",
                   {{"mean", domains::finitePositive, mean},
                    {"concentration", domains::finitePositive, concentration}}),
        r_(parameter(1)), chance_(logits(log(mean) - log(concentration))) {}

  Constraint support() const override { return nonnegativeInteger; }
  Tensor logDensity(const Tensor &k) const override {
    // At r = 0 all mass is at k = 0, where Γ(r + k) / Γ(r) would be ∞ / ∞.
    const Tensor degenerate = r() == 0.0, safe = where(degenerate, 1.0, r());
    return logRising(safe, k) - lgamma(k + 1.0) + chance_.logSequence(k, r()) +
           mulOrZero(k, where(degenerate, -infinity, 0.0));
  }
  Tensor logTail(const Tensor &k, Tail tail) const override {
    return where(r() == 0.0, tail == Tail::Lower ? 0.0 : -infinity,
                 logBetaTail(r(), k + 1.0, -chance_.logOdds(), tail));
  }
  // Poisson, with a rate from Gamma(r, 1 / odds).
  Tensor draw(const Shape &batch) const override {
    const Tensor rate = exp(noise::logGamma(r(), batch) + chance_.logOdds());
    return noise::poisson(where(r() == 0.0, 0.0, rate), batch);
  }

private:
  const Tensor &r() const { return r_; }

  Tensor r_;
  Chance chance_;
};

class GammaPoissonFamily final : public Parametric {
public:
  GammaPoissonFamily(const Tensor &concentration, const Tensor &rate)
      : Parametric("GammaPoisson", {{"concentration", domains::finitePositive, concentration},
                                    {"rate", domains::finitePositive, rate}}) {}

  Constraint support() const override { return nonnegativeInteger; }
  Tensor logDensity(const Tensor &k) const override {
    return logRising(a(), k) - lgamma(k + 1.0) - k * log1p(rate()) - a() * log1p(1.0 / rate());
  }
  Tensor logTail(const Tensor &k, Tail tail) const override {
    return logBetaTail(a(), k + 1.0, log(rate()), tail);
  }
  Tensor draw(const Shape &batch) const override {
    return noise::poisson(exp(noise::logGamma(a(), batch) - log(rate())), batch);
  }

private:
  const Tensor &a() const { return parameter(0); }
  const Tensor &rate() const { return parameter(1); }
};

Tensor logPoisson(const Tensor &rate, const Tensor &k) {
  return xlogy(k, rate) - rate - lgamma(k + 1.0);
}

Tensor logPoissonTail(const Tensor &rate, const Tensor &k, Tail tail) {
  return logGammaTail(k + 1.0, rate, opposite(tail));
}

class PoissonFamily final : public Parametric {
public:
  explicit PoissonFamily(const Tensor &rate)
      : Parametric("Poisson", {{"rate", domains::finiteNonnegative, rate}}) {}

  Constraint support() const override { return nonnegativeInteger; }
  Tensor logDensity(const Tensor &k) const override { return logPoisson(rate(), k); }
  Tensor logTail(const Tensor &k, Tail tail) const override {
    return logPoissonTail(rate(), k, tail);
  }
  Tensor draw(const Shape &batch) const override { return noise::poisson(rate(), batch); }

private:
  const Tensor &rate() const { return parameter(0); }
};

Tensor isLogRate(const Tensor &x) { return x < infinity; }
constinit const Domain belowInfinity{
    .expectation = "a number below infinity", .onlyNan = true, .test = isLogRate};

class LogRatePoissonFamily final : public Parametric {
public:
  explicit LogRatePoissonFamily(const Tensor &logRate)
      : Parametric("Poisson", {{"log_rate", belowInfinity, logRate}}) {}

  Constraint support() const override { return nonnegativeInteger; }
  Tensor logDensity(const Tensor &k) const override {
    return mulOrZero(k, t()) - exp(t()) - lgamma(k + 1.0);
  }
  // Where the rate would underflow, the first count of the upper tail is all of it.
  Tensor logTail(const Tensor &k, Tail tail) const override {
    const Tensor direct = logPoissonTail(exp(t()), k, tail);
    return tail == Tail::Lower ? direct : where(t() < -negligibleLog, logDensity(k + 1.0), direct);
  }
  Tensor draw(const Shape &batch) const override { return noise::poisson(exp(t()), batch); }

private:
  const Tensor &t() const { return parameter(0); }
};

/// The density of a zero stays finite at an infinite rate, so that needs a test of its own.
Tensor isRate(const Tensor &x) { return nonnegative.check(x); }
constinit const Domain finiteRate{.expectation = "nonnegative and finite", .test = isRate};

class ZeroInflatedPoissonFamily final : public Parametric {
public:
  ZeroInflatedPoissonFamily(const Tensor &rate, const Chance &gate)
      : Parametric("ZeroInflatedPoisson", {{"rate", finiteRate, rate}, gate.gate()}), gate_(gate) {}

  Constraint support() const override { return nonnegativeInteger; }
  Tensor logDensity(const Tensor &k) const override {
    return where(k == 0, gate_.logSuccessOr(-rate()), gate_.logFailure() + logPoisson(rate(), k));
  }
  Tensor logTail(const Tensor &k, Tail tail) const override {
    return gate_.logGatedTail(k, logPoissonTail(rate(), k, Tail::Lower),
                              logPoissonTail(rate(), k, Tail::Upper), tail);
  }
  Tensor draw(const Shape &batch) const override {
    const Tensor isGated = noise::uniform(batch) < gate_.success();
    return where(isGated, 0.0, noise::poisson(rate(), batch));
  }

private:
  const Tensor &rate() const { return parameter(0); }

  Chance gate_;
};

} // namespace

Bernoulli::Bernoulli(const Operand &probs)
    : Distribution(std::make_shared<BernoulliFamily>(Chance(probs))) {}
Bernoulli::Bernoulli(const Logits &logits)
    : Distribution(std::make_shared<BernoulliFamily>(Chance(logits))) {}
Binomial::Binomial(const Operand &totalCount, const Operand &probs)
    : Distribution(makeFamily<BinomialFamily>(totalCount, Chance(probs))) {}
Binomial::Binomial(const Operand &totalCount, const Logits &logits)
    : Distribution(makeFamily<BinomialFamily>(totalCount, Chance(logits))) {}
NegativeBinomial::NegativeBinomial(const Operand &totalCount, const Operand &probs)
    : Distribution(makeFamily<NegativeBinomialFamily>(totalCount, Chance(probs))) {}
NegativeBinomial::NegativeBinomial(const Operand &totalCount, const Logits &logits)
    : Distribution(makeFamily<NegativeBinomialFamily>(totalCount, Chance(logits))) {}
Poisson::Poisson(const Operand &rate) : Distribution(makeFamily<PoissonFamily>(rate)) {}
Poisson::Poisson(const LogRate &logRate)
    : Distribution(makeFamily<LogRatePoissonFamily>(logRate.value)) {}
NegativeBinomial2::NegativeBinomial2(const Operand &mean, const Operand &concentration)
    : Distribution(makeFamily<NegativeBinomialFamily>(mean, Tensor(concentration))) {}
Geometric::Geometric(const Operand &probs)
    : Distribution(std::make_shared<GeometricFamily>(Chance(probs))) {}
Geometric::Geometric(const Logits &logits)
    : Distribution(std::make_shared<GeometricFamily>(Chance(logits))) {}
BetaBinomial::BetaBinomial(const Operand &concentration1, const Operand &concentration0,
                           const Operand &totalCount)
    : Distribution(makeFamily<BetaBinomialFamily>(concentration1, concentration0, totalCount)) {}
GammaPoisson::GammaPoisson(const Operand &concentration, const Operand &rate)
    : Distribution(makeFamily<GammaPoissonFamily>(concentration, rate)) {}
ZeroInflatedPoisson::ZeroInflatedPoisson(const Operand &rate, const Operand &gate)
    : Distribution(makeFamily<ZeroInflatedPoissonFamily>(rate, Chance(gate))) {}
ZeroInflatedPoisson::ZeroInflatedPoisson(const Operand &rate, const Logits &gateLogits)
    : Distribution(makeFamily<ZeroInflatedPoissonFamily>(rate, Chance(gateLogits))) {}

} // namespace ppl
