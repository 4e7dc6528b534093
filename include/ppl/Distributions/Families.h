#pragma once

// The built-in distributions. Parameters have Pyro's order, meaning and domains, and broadcast
// together into the batch shape. A constructor checks shapes; values are checked on use.

#include "ppl/Distributions/Distribution.h"
#include "ppl/Distributions/Transform.h"

#include <limits>

namespace ppl {

// Tags that say which of two parameterisations is meant, as in `Bernoulli(logits(t))`.

struct Logits {
  Operand value;
};
struct ScaleTril {
  Operand value;
};
struct Covariance {
  Operand value;
};
struct Precision {
  Operand value;
};
struct LogRate {
  Operand value;
};
/// Log-odds or, along an axis of categories, unnormalised log probabilities. They may be infinite.
inline Logits logits(const Operand &value) { return {value}; }
/// The lower Cholesky factor of a covariance matrix.
inline ScaleTril scaleTril(const Operand &value) { return {value}; }
/// A symmetric positive definite matrix.
inline Covariance covariance(const Operand &value) { return {value}; }
/// The inverse of a covariance matrix.
template <class = void>
Precision precision(const Operand &value) {
  return {value};
}
/// The logarithm of a rate. It may be -inf.
template <class = void>
LogRate logRate(const Operand &value) {
  return {value};
}

// On the real line.

class Normal : public Distribution {
public:
  Normal(const Operand &loc, const Operand &scale);
};

class Cauchy : public Distribution {
public:
  Cauchy(const Operand &loc, const Operand &scale);
};

class Laplace : public Distribution {
public:
  Laplace(const Operand &loc, const Operand &scale);
};

class StudentT : public Distribution {
public:
  explicit StudentT(const Operand &df, const Operand &loc = 0.0, const Operand &scale = 1.0);
};

class Logistic : public Distribution {
public:
  Logistic(const Operand &loc, const Operand &scale);
};

/// The law of maxima: its long tail is on the right.
class Gumbel : public Distribution {
public:
  Gumbel(const Operand &loc, const Operand &scale);
};

/// Its density is 2 φ(z) Φ(skewness z) / scale, where z is (x - loc) / scale.
class SkewNormal : public Distribution {
public:
  SkewNormal(const Operand &loc, const Operand &scale, const Operand &skewness);
};

/// Gumbel at a concentration of 0. A positive one gives it a heavy right tail and a least value,
/// loc - scale / concentration, which for a negative one is the greatest.
class GeneralizedExtremeValue : public Distribution {
public:
  GeneralizedExtremeValue(const Operand &loc, const Operand &scale, const Operand &concentration);
};

/// An angle. The density has period 2π, and draws lie from -π to π.
class VonMises : public Distribution {
public:
  VonMises(const Operand &loc, const Operand &concentration);
};

// On a half-line.

class HalfNormal : public Distribution {
public:
  explicit HalfNormal(const Operand &scale);
};

class HalfCauchy : public Distribution {
public:
  explicit HalfCauchy(const Operand &scale);
};

/// The law of exp(x), for x from Normal(loc, scale).
class LogNormal : public Distribution {
public:
  LogNormal(const Operand &loc, const Operand &scale);
};

class Exponential : public Distribution {
public:
  explicit Exponential(const Operand &rate);
};

class Gamma : public Distribution {
public:
  Gamma(const Operand &concentration, const Operand &rate);
};

/// The law of 1 / x, for x from Gamma(concentration, rate).
class InverseGamma : public Distribution {
public:
  InverseGamma(const Operand &concentration, const Operand &rate);
};

/// Gamma(df / 2, 1 / 2).
class Chi2 : public Distribution {
public:
  explicit Chi2(const Operand &df);
};

class Weibull : public Distribution {
public:
  Weibull(const Operand &scale, const Operand &concentration);
};

/// The law of scale exp(x / concentration), for x from Logistic(0, 1). Its median is the scale.
class LogLogistic : public Distribution {
public:
  LogLogistic(const Operand &scale, const Operand &concentration);
};

/// Its values are at least `loc`, and exponential beyond that at a concentration of 0. A positive
/// one gives it a heavy tail, and a negative one the greatest value loc - scale / concentration.
class GeneralizedPareto : public Distribution {
public:
  GeneralizedPareto(const Operand &loc, const Operand &scale, const Operand &concentration);
};

/// Its values are at least `scale`.
class Pareto : public Distribution {
public:
  Pareto(const Operand &scale, const Operand &alpha);
};

// On an interval.

class Uniform : public Distribution {
public:
  Uniform(const Operand &low, const Operand &high);
};

/// Its mean is concentration1 / (concentration1 + concentration0).
class Beta : public Distribution {
public:
  Beta(const Operand &concentration1, const Operand &concentration0);
};

/// Beta(mean concentration, (1 - mean) concentration).
class BetaProportion : public Distribution {
public:
  BetaProportion(const Operand &mean, const Operand &concentration);
};

/// Normal(loc, scale), given that it lies from `low` to `high`. Either bound may be infinite.
class TruncatedNormal : public Distribution {
public:
  TruncatedNormal(const Operand &loc, const Operand &scale, const Operand &low,
                  const Operand &high);
};

// Discrete. Draws are reals that hold whole numbers, except that those of Categorical and
// the two ordered families are integers.

class Bernoulli : public Distribution {
public:
  explicit Bernoulli(const Operand &probs);
  explicit Bernoulli(const Logits &logits);
};

class Binomial : public Distribution {
public:
  Binomial(const Operand &totalCount, const Operand &probs);
  Binomial(const Operand &totalCount, const Logits &logits);
};

class Poisson : public Distribution {
public:
  explicit Poisson(const Operand &rate);
  explicit Poisson(const LogRate &logRate);
};

/// The number of successes before `totalCount` failures, which need not be whole. Its mean is
/// totalCount exp(logits).
class NegativeBinomial : public Distribution {
public:
  NegativeBinomial(const Operand &totalCount, const Operand &probs);
  NegativeBinomial(const Operand &totalCount, const Logits &logits);
};

/// The negative binomial law with the variance mean + mean² / concentration.
class NegativeBinomial2 : public Distribution {
public:
  NegativeBinomial2(const Operand &mean, const Operand &concentration);
};

/// A position along the last axis of the parameter. Probabilities are divided by their sum.
class Categorical : public Distribution {
public:
  explicit Categorical(const Operand &probs);
  explicit Categorical(const Logits &logits);
};

/// The number of failures before the first success.
class Geometric : public Distribution {
public:
  explicit Geometric(const Operand &probs);
  explicit Geometric(const Logits &logits);
};

/// Binomial, with a probability from Beta(concentration1, concentration0).
class BetaBinomial : public Distribution {
public:
  BetaBinomial(const Operand &concentration1, const Operand &concentration0,
               const Operand &totalCount = 1);
};

/// Poisson, with a rate from Gamma(concentration, rate).
class GammaPoisson : public Distribution {
public:
  GammaPoisson(const Operand &concentration, const Operand &rate);
};

/// Zero with probability `gate`, and otherwise Poisson(rate).
class ZeroInflatedPoisson : public Distribution {
public:
  ZeroInflatedPoisson(const Operand &rate, const Operand &gate);
  ZeroInflatedPoisson(const Operand &rate, const Logits &gateLogits);
};

/// The number of cutpoints below a draw from Logistic(predictor, 1). They lie along the last axis,
/// in strictly increasing order.
class OrderedLogistic : public Distribution {
public:
  OrderedLogistic(const Operand &predictor, const Operand &cutpoints);
};

/// The same for a draw from Normal(predictor, 1).
class OrderedProbit : public Distribution {
public:
  OrderedProbit(const Operand &predictor, const Operand &cutpoints);
};

// Over vectors and matrices.

/// A vector of zeros, with a 1 at a position from Categorical.
class OneHotCategorical : public Distribution {
public:
  explicit OneHotCategorical(const Operand &probs);
  explicit OneHotCategorical(const Logits &logits);
};

/// How often each position comes up in `totalCount` draws from Categorical.
class Multinomial : public Distribution {
public:
  Multinomial(const Operand &totalCount, const Operand &probs);
  Multinomial(const Operand &totalCount, const Logits &logits);
};

/// Multinomial, with probabilities from Dirichlet(concentration).
class DirichletMultinomial : public Distribution {
public:
  explicit DirichletMultinomial(const Operand &concentration, const Operand &totalCount = 1);
};

class Dirichlet : public Distribution {
public:
  explicit Dirichlet(const Operand &concentration);
};

class MultivariateNormal : public Distribution {
public:
  MultivariateNormal(const Operand &loc, const Covariance &covarianceMatrix);
  MultivariateNormal(const Operand &loc, const ScaleTril &scaleTril);
  MultivariateNormal(const Operand &loc, const Precision &precisionMatrix);
};

/// Normal(0, scale) elements, given that their sums along each axis of the event are 0.
class ZeroSumNormal : public Distribution {
public:
  ZeroSumNormal(const Operand &scale, const Shape &eventShape);
};

/// The law of loc + rows Z columnsᵀ, for a matrix Z of standard normals.
class MatrixNormal : public Distribution {
public:
  MatrixNormal(const Operand &loc, const ScaleTril &rows, const ScaleTril &columns);
};

/// Its covariance is covFactor covFactorᵀ + diag(covDiag). The cost is linear in the dimension.
class LowRankMultivariateNormal : public Distribution {
public:
  LowRankMultivariateNormal(const Operand &loc, const Operand &covFactor, const Operand &covDiag);
};

class MultivariateStudentT : public Distribution {
public:
  MultivariateStudentT(const Operand &df, const Operand &loc, const ScaleTril &scaleTril);
};

/// A positive definite matrix whose mean is df times the covariance. df exceeds the dimension
/// less 1.
class Wishart : public Distribution {
public:
  Wishart(const Operand &df, const Covariance &covarianceMatrix);
  Wishart(const Operand &df, const ScaleTril &scaleTril);
};

/// The Cholesky factor of a correlation matrix whose density is det^(concentration - 1).
class LKJCholesky : public Distribution {
public:
  explicit LKJCholesky(const Size &dim, const Operand &concentration = 1.0);
};

/// That correlation matrix itself.
class LKJ : public Distribution {
public:
  explicit LKJ(const Size &dim, const Operand &concentration = 1.0);
};

// Over the nodes of a graph.

/// Each pair of neighbours once, as two vectors of positions below `nodes`.
struct EdgeList {
  Size nodes;
  Tensor from, to;
};

/// A normal vector with the precision matrix conditionalPrecision (D - correlation A), where A says
/// which nodes are neighbours and the diagonal D counts those. Every node needs one.
class CAR : public Distribution {
public:
  CAR(const Operand &loc, const Operand &correlation, const Operand &conditionalPrecision,
      const EdgeList &edges);
};

/// A vector with sum 0, in which neighbours differ by about `scale`: its precision matrix is
/// (D - A) / scale². The graph must be connected. The density lacks the constant that depends on
/// nothing but the graph, whose cost would be cubic.
class ICAR : public Distribution {
public:
  ICAR(const Operand &scale, const EdgeList &edges);
};

// Over series of `duration` steps, with hidden states summed or integrated out. The first state
// comes before the first step. What belongs to a step has an axis of steps, of that size or 1, as
// its last batch axis, or has no batch axes.

/// The transitions are [..., steps, from, to], and the batch shape of the observations is
/// [..., steps, states].
class DiscreteHMM : public Distribution {
public:
  DiscreteHMM(const Operand &initialLogits, const Operand &transitionLogits,
              const Distribution &observationDist, const Size &duration);
};

/// In each step the state z becomes z transitionMatrix plus a draw from transitionDist, and shows
/// z observationMatrix plus a draw from observationDist. Each distribution is a MultivariateNormal,
/// or a Normal with toEvent(1).
class GaussianHMM : public Distribution {
public:
  GaussianHMM(const Distribution &initialDist, const Operand &transitionMatrix,
              const Distribution &transitionDist, const Operand &observationMatrix,
              const Distribution &observationDist, const Size &duration);
};

// Any family of numbers, as it is observed. To mask one, call mask() on the result.

/// The base, given that it lies from `low` to `high`. Either bound may be infinite.
class Truncated : public Distribution {
public:
  Truncated(const Distribution &base, const Operand &low,
            const Operand &high = std::numeric_limits<double>::infinity());
};

/// What is known of each true value, if it is not the one that is observed.
struct Censoring {
  /// Where this is true, it is at most the observed one.
  Tensor left = {};
  /// Where this is true, it is greater.
  Tensor right = {};
  /// Where this is greater than the observed value, it lies above that and at or below this.
  Tensor upper = {};
};

class Censored : public Distribution {
public:
  /// A censored value scores the probability of what is known. Draws are those of the base.
  Censored(const Distribution &base, const Censoring &censoring);
  /// The law of clamp(x, low, high), as from an instrument with these limits.
  Censored(const Distribution &base, const Operand &low, const Operand &high);
};

/// Zero with probability `gate`, and otherwise a draw from the base.
class ZeroInflated : public Distribution {
public:
  ZeroInflated(const Distribution &base, const Operand &gate);
  ZeroInflated(const Distribution &base, const Logits &gateLogits);
};

/// Zero with probability `gate`, and otherwise a draw from the base given that it is not zero. A
/// discrete base must not be negative.
class Hurdle : public Distribution {
public:
  Hurdle(const Distribution &base, const Operand &gate);
  Hurdle(const Distribution &base, const Logits &gateLogits);
};

// Degenerate and derived.

struct DeltaOptions {
  /// The number of trailing axes of the point that form the event.
  Integer<int64_t> eventDim = 0;
  /// The score of the point. It broadcasts against the batch shape.
  Tensor logDensity = 0.0;
};

/// All mass at the point `v`. Any other value scores -inf.
class Delta : public Distribution {
public:
  explicit Delta(const Operand &v, const DeltaOptions &options = {});
};

/// A log density of zero throughout a support, as a flat prior. It cannot be sampled. A support of
/// vectors or matrices needs an event shape: `ImproperUniform(simplex, {}, {3})`.
class ImproperUniform : public Distribution {
public:
  explicit ImproperUniform(const Constraint &support, const Shape &batchShape = {},
                           const Shape &eventShape = {});
};

/// The law of a draw from a continuous base after each transform in turn. If a transform spans more
/// axes than the event does, batch axes move into the event. As in Pyro, a mask on the base hides
/// only the base's density, not the Jacobian: call mask() on the result.
class TransformedDistribution : public Distribution {
public:
  TransformedDistribution(const Distribution &base, const Transform &transform);
  TransformedDistribution(const Distribution &base, const std::vector<Transform> &transforms);
};

/// The law of |x|, for x from a continuous base with scalar events. To mask it, call mask() on the
/// result rather than on the base.
class FoldedDistribution : public Distribution {
public:
  explicit FoldedDistribution(const Distribution &base);
};

/// A draw from one of the components, which lie along the last batch axis of the second argument.
/// The first, a Categorical, says which. A weight of exactly 0 keeps its gradient.
class MixtureSameFamily : public Distribution {
public:
  MixtureSameFamily(const Distribution &mixtureDistribution,
                    const Distribution &componentDistribution);
};

/// `ifTrue` where the condition, which broadcasts against the batch shapes, is not zero, and
/// `ifFalse` elsewhere. The two have the same event shape and, but for its bounds, the same
/// support. The one not taken adds exactly zero and raises no error, even if its parameters are
/// NaN.
class Choice : public Distribution {
public:
  Choice(const Operand &condition, const Distribution &ifTrue, const Distribution &ifFalse);
};

} // namespace ppl
