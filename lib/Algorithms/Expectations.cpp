// The log density of an exponential family is linear in a few functions of its value. So its mean
// under any distribution follows from their means, and the pairs need no formulas of their own.

#include "Algorithms/Expectations.h"

#include "Distributions/Families/Parametric.h"
#include "Distributions/Families/Wrappers.h"
#include "Distributions/StandardForm.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ppl::detail {

namespace {

/// A distribution without its expand() and toEvent().
class Core {
public:
  explicit Core(const Distribution &distribution) : fn_(distribution) {
    while (is("Expanded") || is("Independent"))
      fn_ = Distribution(dynamic_cast<const Wrapper &>(fn_.family()).base());
    if (dynamic_cast<const Parametric *>(&fn_.family()))
      arguments_ = fn_.describe().arguments;
  }

  /// A user's family may have any name, so only a built-in one counts.
  bool is(std::string_view name) const {
    const Family *family = &fn_.family();
    return fn_.name() == name &&
           (dynamic_cast<const Parametric *>(family) || dynamic_cast<const Wrapper *>(family));
  }
  const Distribution &fn() const { return fn_; }
  int64_t eventRank() const { return fn_.eventRank(); }
  /// Undefined if there is no such parameter.
  Tensor operator[](std::string_view name) const {
    auto found = std::ranges::find(arguments_, name, &Argument::name);
    return found == arguments_.end() ? Tensor() : std::get<Tensor>(found->value);
  }

private:
  Distribution fn_;
  std::vector<Argument> arguments_;
};

/// Of each element. What is not known, or does not exist, is undefined.
struct Moments {
  Tensor mean, variance;
  /// Of log x, and the mean of log(1 - x).
  Tensor logMean, logVariance, log1mMean;
  /// The Cholesky factor of the covariance, if the elements of a vector are not independent.
  Tensor factor;
};

Moments gammaMoments(const Tensor &shape, const Tensor &rate) {
  return {shape / rate, shape / square(rate), digamma(shape) - log(rate), polygamma(1, shape)};
}

Moments betaMoments(const Tensor &own, const Tensor &total) {
  const Tensor mean = own / total;
  return {mean, mean * (1.0 - mean) / (total + 1.0), digamma(own) - digamma(total),
          polygamma(1, own) - polygamma(1, total), digamma(total - own) - digamma(total)};
}

Tensor factorOf(const Core &normal) { return tril(StandardForm::of(normal.fn())->scale); }

Moments momentsOf(const Core &q) {
  if (q.is("Normal"))
    return {q["loc"], square(q["scale"])};
  if (q.is("Laplace"))
    return {q["loc"], 2.0 * square(q["scale"])};
  if (q.is("LogNormal")) {
    const Tensor spread = square(q["scale"]), mean = exp(q["loc"] + 0.5 * spread);
    return {mean, expm1(spread) * square(mean), q["loc"], spread};
  }
  if (q.is("HalfNormal")) {
    using namespace std::numbers;
    return {std::sqrt(2 / pi) * q["scale"], (1 - 2 / pi) * square(q["scale"]),
            log(q["scale"]) - (egamma + ln2) / 2, pi * pi / 8};
  }
  if (q.is("Exponential"))
    return gammaMoments(1.0, q["rate"]);
  if (q.is("Gamma"))
    return gammaMoments(q["concentration"], q["rate"]);
  if (q.is("Beta"))
    return betaMoments(q["concentration1"], q["concentration1"] + q["concentration0"]);
  if (q.is("Dirichlet"))
    return betaMoments(q["concentration"], sum(q["concentration"], -1, {.keepDims = true}));
  if (q.is("MultivariateNormal")) {
    const Tensor factor = factorOf(q);
    return {.mean = q["loc"], .variance = sum(square(factor), -1), .factor = factor};
  }
  return {};
}

Tensor underNormal(const Tensor &mean, const Tensor &variance, const Tensor &loc,
                   const Tensor &scale) {
  return -0.5 * (square(mean - loc) + variance) / square(scale) - log(scale) - logSqrtTwoPi;
}

Tensor underMultivariateNormal(const Moments &x, const Core &p) {
  const Tensor factor = factorOf(p);
  const Shape event = factor.shape().last(1);
  auto vector = [&](const Tensor &v) { return expand(v, broadcastShapes(v.shape(), event)); };
  auto whitened = [&](const Tensor &columns) {
    return sum(square(solveTriangular(factor, columns)), {-2, -1});
  };
  return -0.5 * (whitened(unsqueeze(vector(x.mean - p["loc"]), -1)) +
                 whitened(x.factor.defined() ? x.factor : diag(vector(sqrt(x.variance))))) -
         sum(log(diagonal(factor)) + logSqrtTwoPi, -1);
}

/// In a shape that broadcasts to that of p's own log density.
Tensor expectation(const Core &q, const Core &p) {
  if (q.is("Laplace") && p.is("Laplace")) {
    const Tensor gap = abs(q["loc"] - p["loc"]);
    return -(gap + q["scale"] * exp(-gap / q["scale"])) / p["scale"] - log(2.0 * p["scale"]);
  }
  const Moments x = momentsOf(q);
  if (x.mean.defined() && p.is("Normal"))
    return underNormal(x.mean, x.variance, p["loc"], p["scale"]);
  if (x.mean.defined() && p.is("MultivariateNormal") && !q.is("Dirichlet"))
    return underMultivariateNormal(x, p);
  if (!x.logMean.defined())
    return {};
  if (p.is("LogNormal"))
    return underNormal(x.logMean, x.logVariance, p["loc"], p["scale"]) - x.logMean;
  if (p.is("HalfNormal"))
    return underNormal(x.mean, x.variance, 0.0, p["scale"]) + std::numbers::ln2;
  if (p.is("Exponential"))
    return log(p["rate"]) - p["rate"] * x.mean;
  if (p.is("Gamma")) {
    const Tensor shape = p["concentration"], rate = p["rate"];
    return shape * log(rate) - lgamma(shape) + (shape - 1.0) * x.logMean - rate * x.mean;
  }
  if (p.is("Beta") && x.log1mMean.defined()) {
    const Tensor a = p["concentration1"], b = p["concentration0"];
    return lgamma(a + b) - lgamma(a) - lgamma(b) + (a - 1.0) * x.logMean + (b - 1.0) * x.log1mMean;
  }
  if (p.is("Dirichlet") && q.is("Dirichlet")) {
    const Tensor a = p["concentration"];
    return lgamma(sum(a, -1)) + sum((a - 1.0) * x.logMean - lgamma(a), -1);
  }
  return {};
}

} // namespace

Tensor expectedLogDensity(const Distribution &q, const Distribution &p) {
  const Core core(p);
  const Tensor terms = expectation(Core(q), core);
  if (!terms.defined())
    return {};
  return sumOfLast(expand(terms, p.shape().dropLast(core.eventRank())),
                   p.eventRank() - core.eventRank());
}

} // namespace ppl::detail
