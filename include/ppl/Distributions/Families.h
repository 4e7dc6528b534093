#pragma once

// The built-in distributions. Parameters have Pyro's order, meaning and domains, and broadcast
// together into the batch shape. A constructor checks shapes; values are checked on use.

#include "ppl/Distributions/Distribution.h"
#include "ppl/Distributions/Transform.h"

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
/// Log-odds or, for Categorical, unnormalised log probabilities. They may be infinite.
inline Logits logits(const Operand &value) { return {value}; }
/// The lower Cholesky factor of a covariance matrix.
inline ScaleTril scaleTril(const Operand &value) { return {value}; }
inline Covariance covariance(const Operand &value) { return {value}; }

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

// On the positive half-line.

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

// Discrete. Draws are reals that hold whole numbers, except that those of Categorical are integers.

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
};

/// The number of successes before `totalCount` failures, which need not be whole. Its mean is
/// totalCount exp(logits).
class NegativeBinomial : public Distribution {
public:
  NegativeBinomial(const Operand &totalCount, const Operand &probs);
  NegativeBinomial(const Operand &totalCount, const Logits &logits);
};

/// A position along the last axis of the parameter. Probabilities are divided by their sum.
class Categorical : public Distribution {
public:
  explicit Categorical(const Operand &probs);
  explicit Categorical(const Logits &logits);
};

// Over vectors and matrices.

class Dirichlet : public Distribution {
public:
  explicit Dirichlet(const Operand &concentration);
};

class MultivariateNormal : public Distribution {
public:
  MultivariateNormal(const Operand &loc, const Covariance &covarianceMatrix);
  MultivariateNormal(const Operand &loc, const ScaleTril &scaleTril);
};

/// The Cholesky factor of a correlation matrix whose density is det^(concentration - 1).
class LKJCholesky : public Distribution {
public:
  explicit LKJCholesky(const Size &dim, const Operand &concentration = 1.0);
};

// Degenerate and derived.

struct DeltaOptions {
  /// The number of trailing axes of the point that form the event.
  int64_t eventDim = 0;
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

/// `ifTrue` where the condition, which broadcasts against the batch shapes, is not zero, and
/// `ifFalse` elsewhere. The two have the same event shape and, but for its bounds, the same
/// support. The one not taken adds exactly zero and raises no error, even if its parameters are
/// NaN.
class Choice : public Distribution {
public:
  Choice(const Operand &condition, const Distribution &ifTrue, const Distribution &ifFalse);
};

} // namespace ppl
