// Regressions on a matrix of predictors.

#include "Common.h"

namespace ppl::bench {

namespace {

/// Linear regression.
void diamonds(const Data &data) {
  Tensor alpha = sample("alpha", StudentT(3, 8, 10));
  Tensor beta = sample("beta", vectorOf(Normal(0, 1), data["K"]));
  Tensor sigma = sample("sigma", FoldedDistribution(StudentT(3, 0, 10)));
  observeRows(Normal(alpha + matmul(data["X"], beta), sigma), data);
}

void logisticRegression(const Data &data, double interceptScale, double slopeScale) {
  Tensor alpha = sample("alpha", Normal(0, interceptScale));
  Tensor beta = sample("beta", vectorOf(Normal(0, slopeScale), data["K"]));
  observeRows(Bernoulli(logits(alpha + matmul(data["X"], beta))), data);
}

void wells(const Data &data) { logisticRegression(data, 100, 100); }
void logisticLarge(const Data &data) { logisticRegression(data, 5, 1); }

/// Wide logistic regression under a regularised horseshoe prior.
void horseshoe(const Data &data) {
  Tensor alpha = sample("alpha", Normal(0, 5));
  Tensor tau = sample("tau", HalfCauchy(data["global_scale"]));
  Tensor c2 = 4 * sample("slab", InverseGamma(50, 50));
  Tensor lambda, z;
  {
    auto features = with(plate("features", data["K"]));
    lambda = sample("lam", HalfCauchy(1));
    z = sample("z", Normal(0, 1));
  }
  Tensor beta = z * tau * sqrt(c2 * square(lambda) / (c2 + square(tau) * square(lambda)));
  observeRows(Bernoulli(logits(alpha + matmul(data["X"], beta))), data);
}

/// A rating on a scale of "C" steps.
void ordinal(const Data &data) {
  Tensor beta = sample("beta", vectorOf(Normal(0, 1), data["K"]));
  Tensor cutpoints =
      sample("cutpoints", vectorOf(Normal(0, 5), data["C"] - 1).withSupport(ordered));
  observeRows(OrderedLogistic(matmul(data["X"], beta), cutpoints), data);
}

/// A choice among "C" classes.
void multinomial(const Data &data) {
  Tensor alpha = sample("alpha", vectorOf(Normal(0, 5), data["C"]));
  Tensor beta = sample("beta", matrixOf(Normal(0, 1), data["K"], data["C"]));
  observeRows(Categorical(logits(alpha + matmul(data["X"], beta))), data);
}

/// Weibull lifetimes, of which some are only known to exceed their time.
void survival(const Data &data) {
  Tensor alpha = sample("alpha", Normal(0, 5));
  Tensor beta = sample("beta", vectorOf(Normal(0, 1), data["K"]));
  Tensor shape = sample("shape", Gamma(2, 1));
  Distribution lifetime = Weibull(exp(alpha + matmul(data["X"], beta)), shape);
  Tensor time = data["time"];
  auto rows = with(plate("rows", data["N"]));
  factor("y", where(data["failed"] == 1, lifetime.logProb(time), lifetime.logSurvival(time)));
}

} // namespace

ModelTable regressions() {
  return {{"diamonds", diamonds},
          {"horseshoe", horseshoe},
          {"logistic_large", logisticLarge},
          {"multinomial", multinomial},
          {"ordinal", ordinal},
          {"survival", survival},
          {"wells", wells}};
}

} // namespace ppl::bench
