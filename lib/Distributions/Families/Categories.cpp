// Families over a finite list of categories, which lies along the last axis of a parameter.

#include "Distributions/Families/Parametric.h"
#include "Distributions/LogSpace.h"
#include "Distributions/Noise.h"
#include "Distributions/Supports/Constraints.h"
#include "Tensor/Graph/Node.h"
#include "ppl/Distributions/Families.h"
#include "ppl/Tensor/Grad.h"

#include <fmt/format.h>

namespace ppl {

using namespace detail;

namespace {

Tensor areWeights(const Tensor &x) { return all(x >= 0.0, -1) & positive.check(sum(x, -1)); }
Tensor areLogWeights(const Tensor &x) { return isFinite(max(x, -1)); }
Tensor areOrdered(const Tensor &x) { return ordered.check(x); }
constinit const Domain weights{.eventRank = 1,
                               .expectation = "nonnegative, with a positive and finite sum",
                               .test = areWeights};
constinit const Domain logWeights{.eventRank = 1,
                                  .expectation = "numbers whose greatest is finite",
                                  .onlyNan = true,
                                  .test = areLogWeights};
constinit const Domain increasing{
    .eventRank = 1, .expectation = "finite and strictly increasing", .test = areOrdered};

/// The last size of a parameter, as a shape. Throws if there is none, or if it is 0.
Shape categoriesOf(std::string_view family, std::string_view name, const Tensor &value) {
  Shape categories = eventShapeOf(family, name, value, 1);
  if (categories[0].peek() == 0)
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("{}: there must be at least one category", family));
  return categories;
}

/// table[..., k]. A value outside the table reads some other entry.
Tensor pick(const Tensor &table, const Tensor &k) {
  const Tensor safe = where((k >= 0) & (k < Tensor(table.size(-1))), cast(k, DType::Int), 0);
  const int64_t rank = std::max(table.rank(), k.rank() + 1);
  return squeeze(gather(withRank(table, rank), -1, withRank(unsqueeze(safe, -1), rank)), -1);
}

/// How many of the thresholds, along the last axis, lie below a point.
Tensor countBelow(const Tensor &thresholds, const Tensor &point) {
  return sum(cast(thresholds < unsqueeze(point, -1), DType::Int), -1);
}

/// log(n! / (k₀! k₁! ...))
Tensor logArrangements(const Tensor &total, const Tensor &counts) {
  return lgamma(total + 1.0) - sum(lgamma(counts + 1.0), -1);
}

/// The chances of the categories, as unnormalised probabilities or as their logarithms.
class Chances {
public:
  explicit Chances(const Tensor &probs) : value_(asReal(probs)), isLogits_(false) {}
  explicit Chances(const Logits &logits) : value_(asReal(logits.value)), isLogits_(true) {}

  Parameter parameter() const { return {name(), isLogits_ ? logWeights : weights, value_, 1}; }
  Shape categories(std::string_view family) const { return categoriesOf(family, name(), value_); }
  Tensor unnormalised() const { return isLogits_ ? softmax(value_) : value_; }

  Tensor logTrial(const Tensor &k) const {
    if (!isLogits_)
      return log(pick(value_, k)) - log(sum(value_, -1));
    // The greatest logit must be finite, so this needs none of the guards of logsumexp().
    const Tensor top = detach(max(value_, -1));
    return pick(value_, k) - (log(sum(exp(value_ - unsqueeze(top, -1)), -1)) + top);
  }
  /// The log probability of a given sequence of trials, with 0 log 0 = 0.
  Tensor logSequence(const Tensor &total, const Tensor &counts) const {
    if (isLogits_)
      return sum(mulOrZero(counts, logSoftmax(value_)), -1);
    return sum(xlogy(counts, value_), -1) - total * log(sum(value_, -1));
  }
  Tensor draw(const Shape &batch) const {
    const Tensor cumulative = cumsum(unnormalised(), -1);
    return countBelow(cumulative, noise::uniform(batch) * select(cumulative, -1, -1));
  }

private:
  std::string_view name() const { return isLogits_ ? "logits" : "probs"; }

  Tensor value_;
  bool isLogits_;
};

class CategoricalFamily final : public Parametric {
public:
  explicit CategoricalFamily(const Chances &chances)
      : Parametric("Categorical", {chances.parameter()}), chances_(chances),
        categories_(chances.categories(name())[0]) {}

  Constraint support() const override { return integerInterval(0, categories_ - 1); }
  DType dtype() const override { return DType::Int; }
  Tensor logDensity(const Tensor &k) const override { return chances_.logTrial(k); }
  Tensor draw(const Shape &batch) const override { return chances_.draw(batch); }
  bool hasEnumerateSupport() const override { return true; }
  Tensor supportValues() const override { return arange(categories_); }

private:
  Chances chances_;
  Size categories_;
};

class OneHotCategoricalFamily final : public Parametric {
public:
  explicit OneHotCategoricalFamily(const Chances &chances)
      : Parametric("OneHotCategorical", {chances.parameter()},
                   chances.categories("OneHotCategorical")),
        chances_(chances) {}

  Constraint support() const override { return oneHot; }
  Tensor logDensity(const Tensor &x) const override { return chances_.logSequence(1.0, x); }
  Tensor draw(const Shape &batch) const override {
    return asReal(unsqueeze(chances_.draw(batch), -1) == arange(eventShape()[0]));
  }
  bool hasEnumerateSupport() const override { return true; }
  Tensor supportValues() const override { return eye(eventShape()[0]); }

private:
  Chances chances_;
};

class MultinomialFamily final : public Parametric {
public:
  MultinomialFamily(const Tensor &totalCount, const Chances &chances)
      : Parametric("Multinomial",
                   {{"total_count", domains::count, totalCount}, chances.parameter()},
                   chances.categories("Multinomial")),
        chances_(chances) {}

  Constraint support() const override { return countsSummingTo(n()); }
  Tensor logDensity(const Tensor &k) const override {
    return logArrangements(n(), k) + chances_.logSequence(n(), k);
  }
  Tensor draw(const Shape &batch) const override {
    return noise::multinomial(n(), chances_.unnormalised(), batch);
  }

private:
  const Tensor &n() const { return parameter(0); }

  Chances chances_;
};

class DirichletMultinomialFamily final : public Parametric {
public:
  DirichletMultinomialFamily(const Tensor &concentration, const Tensor &totalCount)
      : Parametric("DirichletMultinomial",
                   {{"concentration", domains::finitePositive, concentration, 1},
                    {"total_count", domains::count, totalCount}},
                   categoriesOf("DirichletMultinomial", "concentration", concentration)) {}

  Constraint support() const override { return countsSummingTo(n()); }
  Tensor logDensity(const Tensor &k) const override {
    return logArrangements(n(), k) + sum(logRising(a(), k), -1) - logRising(sum(a(), -1), n());
  }
  Tensor draw(const Shape &batch) const override {
    return noise::multinomial(n(), softmax(noise::logGamma(a(), batch + eventShape())), batch);
  }

private:
  const Tensor &a() const { return parameter(0); }
  const Tensor &n() const { return parameter(1); }
};

/// The number of cutpoints below the predictor plus some symmetric noise.
class OrderedFamily : public Parametric {
public:
  OrderedFamily(const Tensor &predictor, const Tensor &cutpoints, std::string_view name)
      : Parametric(name, {{"predictor", domains::number, predictor},
                          {"cutpoints", increasing, cutpoints, 1}}) {}

  Constraint support() const final { return integerInterval(0, last()); }
  DType dtype() const final { return DType::Int; }
  Tensor logTail(const Tensor &k, Tail tail) const final {
    const Tensor gap = pick(appendZero(cutpoints()), k) - predictor();
    return logNoiseCdf(tail == Tail::Lower ? gap : -gap);
  }
  Tensor draw(const Shape &batch) const final {
    return countBelow(cutpoints(), predictor() + drawNoise(batch));
  }
  bool hasEnumerateSupport() const final { return true; }
  Tensor supportValues() const final { return arange(last() + 1); }

protected:
  virtual Tensor logNoiseCdf(const Tensor &x) const = 0;
  virtual Tensor drawNoise(const Shape &batch) const = 0;

  const Tensor &predictor() const { return parameter(0); }
  const Tensor &cutpoints() const { return parameter(1); }
  Size last() const { return cutpoints().size(-1); }
};

class OrderedLogisticFamily final : public OrderedFamily {
public:
  using OrderedFamily::OrderedFamily;

  // The difference σ(b) - σ(a) would round to zero. It is σ(b) σ(-a) (1 - exp(a - b)).
  Tensor logDensity(const Tensor &k) const override {
    const Tensor below = prependZero(cutpoints()), above = appendZero(cutpoints());
    const Tensor positions = arange(last() + 1);
    const Tensor isInner = (positions > 0) & (positions < Tensor(last()));
    return where(k < Tensor(last()), logSigmoid(pick(above, k) - predictor()), 0.0) +
           where(k > 0, logSigmoid(predictor() - pick(below, k)), 0.0) +
           pick(where(isInner, log1mexp(below - above), 0.0), k);
  }

private:
  Tensor logNoiseCdf(const Tensor &x) const override { return logSigmoid(x); }
  Tensor drawNoise(const Shape &batch) const override { return logit(noise::uniform(batch)); }
};

class OrderedProbitFamily final : public OrderedFamily {
public:
  using OrderedFamily::OrderedFamily;

  Tensor logDensity(const Tensor &k) const override {
    return logNormalMass(
        where(k > 0, pick(prependZero(cutpoints()), k) - predictor(), -infinity),
        where(k < Tensor(last()), pick(appendZero(cutpoints()), k) - predictor(), infinity));
  }

private:
  Tensor logNoiseCdf(const Tensor &x) const override { return logNdtr(x); }
  Tensor drawNoise(const Shape &batch) const override { return noise::normal(batch); }
};

/// Makes a family of one parameter, with errors pointing at the line that gave it.
template <class F, class Given>
std::shared_ptr<const Family> makeWithChances(const Operand &where, const Given &given) {
  LocationScope scope(where);
  return std::make_shared<F>(Chances(given));
}

} // namespace

Categorical::Categorical(const Operand &probs)
    : Distribution(makeWithChances<CategoricalFamily>(probs, probs)) {}
Categorical::Categorical(const Logits &logits)
    : Distribution(makeWithChances<CategoricalFamily>(logits.value, logits)) {}
OneHotCategorical::OneHotCategorical(const Operand &probs)
    : Distribution(makeWithChances<OneHotCategoricalFamily>(probs, probs)) {}
OneHotCategorical::OneHotCategorical(const Logits &logits)
    : Distribution(makeWithChances<OneHotCategoricalFamily>(logits.value, logits)) {}
Multinomial::Multinomial(const Operand &totalCount, const Operand &probs)
    : Distribution(makeFamily<MultinomialFamily>(totalCount, Chances(probs))) {}
Multinomial::Multinomial(const Operand &totalCount, const Logits &logits)
    : Distribution(makeFamily<MultinomialFamily>(totalCount, Chances(logits))) {}
DirichletMultinomial::DirichletMultinomial(const Operand &concentration, const Operand &totalCount)
    : Distribution(makeFamily<DirichletMultinomialFamily>(concentration, totalCount)) {}
OrderedLogistic::OrderedLogistic(const Operand &predictor, const Operand &cutpoints)
    : Distribution(makeFamily<OrderedLogisticFamily>(predictor, cutpoints, "OrderedLogistic")) {}
OrderedProbit::OrderedProbit(const Operand &predictor, const Operand &cutpoints)
    : Distribution(makeFamily<OrderedProbitFamily>(predictor, cutpoints, "OrderedProbit")) {}

} // namespace ppl
