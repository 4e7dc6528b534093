// Discrete families. With logits l, log p is -softplus(-l) and log(1 - p) is -softplus(l); the
// compiler computes one exponential for both.

#include "Distributions/Noise.h"
#include "Distributions/Parametric.h"
#include "ppl/Distributions/Families.h"

namespace ppl {

using namespace detail;

namespace {

/// The chance of a success, as a probability or as log-odds.
class Chance {
public:
  explicit Chance(const Tensor &probs) : value_(asReal(probs)), isLogits_(false) {}
  explicit Chance(const Logits &logits) : value_(asReal(logits.value)), isLogits_(true) {}

  Parameter parameter(const Domain &probsDomain = domains::probability) const {
    return isLogits_ ? Parameter("logits", domains::number, value_)
                     : Parameter("probs", probsDomain, value_);
  }
  Tensor success() const { return isLogits_ ? sigmoid(value_) : value_; }
  Tensor failure() const { return isLogits_ ? sigmoid(-value_) : 1.0 - value_; }
  Tensor logOdds() const { return isLogits_ ? value_ : logit(value_); }

  /// The log probability of a given sequence of trials, with 0 log 0 = 0.
  Tensor logSequence(const Tensor &successes, const Tensor &failures) const {
    if (isLogits_)
      return -mulOrZero(successes, softplus(-value_)) - mulOrZero(failures, softplus(value_));
    return xlogy(successes, value_) + xlog1py(failures, -value_);
  }
  /// The same for one trial, whose outcome is 0 or 1.
  Tensor logTrial(const Tensor &outcome) const {
    return isLogits_ ? -softplus((1.0 - 2.0 * outcome) * value_)
                     : logSequence(outcome, 1.0 - outcome);
  }

private:
  Tensor value_;
  bool isLogits_;
};

class BernoulliFamily final : public Parametric {
public:
  explicit BernoulliFamily(const Chance &chance)
      : Parametric("Bernoulli", {chance.parameter()}), chance_(chance) {}

  Constraint support() const override { return boolean; }
  Tensor logDensity(const Tensor &y) const override { return chance_.logTrial(y); }
  Tensor draw(const Shape &batch) const override {
    return asReal(noise::uniform(batch) < chance_.success());
  }
  bool hasEnumerateSupport() const override { return true; }
  Tensor supportValues() const override { return tensor({0.0, 1.0}); }

private:
  Chance chance_;
};

Tensor isCount(const Tensor &x) { return nonnegativeInteger.check(x); }
constinit const Domain count{.expectation = "a nonnegative whole number", .test = isCount};

class BinomialFamily final : public Parametric {
public:
  BinomialFamily(const Tensor &totalCount, const Chance &chance)
      : Parametric("Binomial", {{"total_count", count, totalCount}, chance.parameter()}),
        chance_(chance) {}

  Constraint support() const override { return integerInterval(0, n()); }
  Tensor logDensity(const Tensor &k) const override {
    const Tensor failures = n() - k;
    return lgamma(n() + 1.0) - lgamma(k + 1.0) - lgamma(failures + 1.0) +
           chance_.logSequence(k, failures);
  }
  // The rarer outcome is counted, since only its probability is sure to be accurate.
  Tensor draw(const Shape &batch) const override {
    const Tensor p = chance_.success(), q = chance_.failure();
    const Tensor rarer = noise::binomial(n(), minimum(p, q), batch);
    return where(p <= q, rarer, n() - rarer);
  }
  bool hasEnumerateSupport() const override { return true; }
  /// Up to the greatest total count of the batch.
  Tensor supportValues() const override {
    return asReal(arange(Size(max(where(isCount(n()), n(), 0.0))) + 1));
  }

private:
  const Tensor &n() const { return parameter(0); }

  Chance chance_;
};

Tensor isBelowOne(const Tensor &x) { return (x >= 0.0) & (x < 1.0); }
constinit const Domain belowOne{.expectation = "at least 0 and less than 1", .test = isBelowOne};

class NegativeBinomialFamily final : public Parametric {
public:
  NegativeBinomialFamily(const Tensor &totalCount, const Chance &chance)
      : Parametric("NegativeBinomial", {{"total_count", domains::finiteNonnegative, totalCount},
                                        chance.parameter(belowOne)}),
        chance_(chance) {}

  Constraint support() const override { return nonnegativeInteger; }
  Tensor logDensity(const Tensor &k) const override {
    // At r = 0 all mass is at k = 0, where Γ(r + k) / Γ(r) would be ∞ / ∞.
    const Tensor degenerate = r() == 0.0, safe = where(degenerate, 1.0, r());
    return lgamma(safe + k) - lgamma(safe) - lgamma(k + 1.0) + chance_.logSequence(k, r()) +
           mulOrZero(k, where(degenerate, -infinity, 0.0));
  }
  // Poisson, with a rate from Gamma(r, 1 / odds).
  Tensor draw(const Shape &batch) const override {
    const Tensor rate = exp(noise::logGamma(r(), batch) + chance_.logOdds());
    return noise::poisson(where(r() == 0.0, 0.0, rate), batch);
  }

private:
  const Tensor &r() const { return parameter(0); }

  Chance chance_;
};

class PoissonFamily final : public Parametric {
public:
  explicit PoissonFamily(const Tensor &rate)
      : Parametric("Poisson", {{"rate", domains::finiteNonnegative, rate}}) {}

  Constraint support() const override { return nonnegativeInteger; }
  Tensor logDensity(const Tensor &k) const override {
    return xlogy(k, rate()) - rate() - lgamma(k + 1.0);
  }
  Tensor draw(const Shape &batch) const override { return noise::poisson(rate(), batch); }

private:
  const Tensor &rate() const { return parameter(0); }
};

Tensor areWeights(const Tensor &x) { return all(x >= 0.0, -1) & positive.check(sum(x, -1)); }
Tensor areLogWeights(const Tensor &x) { return isFinite(max(x, -1)); }
constinit const Domain weights{.eventRank = 1,
                               .expectation = "nonnegative, with a positive and finite sum",
                               .test = areWeights};
constinit const Domain logWeights{.eventRank = 1,
                                  .expectation = "numbers whose greatest is finite",
                                  .onlyNan = true,
                                  .test = areLogWeights};

class CategoricalFamily final : public Parametric {
public:
  CategoricalFamily(const Tensor &value, bool isLogits)
      : Parametric("Categorical",
                   {{isLogits ? "logits" : "probs", isLogits ? logWeights : weights, value, 1}}),
        isLogits_(isLogits) {
    if (categories().peek() == 0)
      throw Error(ErrorKind::ShapeMismatch, "Categorical: there must be at least one category");
  }

  Constraint support() const override { return integerInterval(0, categories() - 1); }
  DType dtype() const override { return DType::Int; }
  Tensor logDensity(const Tensor &k) const override {
    const Tensor &table = parameter(0);
    if (isLogits_)
      return pick(table, k) - logsumexp(table, -1);
    return log(pick(table, k)) - log(sum(table, -1));
  }
  // The number of cumulative weights below a uniform point.
  Tensor draw(const Shape &batch) const override {
    const Tensor cumulative = cumsum(isLogits_ ? softmax(parameter(0)) : parameter(0), -1);
    const Tensor point = noise::uniform(batch) * select(cumulative, -1, -1);
    return sum(cast(cumulative < unsqueeze(point, -1), DType::Int), -1);
  }
  bool hasEnumerateSupport() const override { return true; }
  Tensor supportValues() const override { return arange(categories()); }

private:
  Size categories() const { return parameter(0).size(-1); }

  /// table[..., k]. A value outside the support reads some other entry.
  Tensor pick(const Tensor &table, const Tensor &k) const {
    const Tensor safe = where((k >= 0) & (k < Tensor(categories())), cast(k, DType::Int), 0);
    const int64_t rank = std::max(table.rank(), k.rank() + 1);
    return squeeze(gather(withRank(table, rank), -1, withRank(unsqueeze(safe, -1), rank)), -1);
  }

  bool isLogits_;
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
Categorical::Categorical(const Operand &probs)
    : Distribution(makeFamily<CategoricalFamily>(probs, false)) {}
Categorical::Categorical(const Logits &logits)
    : Distribution(makeFamily<CategoricalFamily>(logits.value, true)) {}

} // namespace ppl
