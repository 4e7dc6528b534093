// The benchmark models, each as a modeller would write it: making it fast is the compiler's job.

#include "Models.h"

#include <ppl/ppl.h>

namespace ppl::bench {

namespace {

/// One event of `size` independent draws.
Distribution vectorOf(const Distribution &element, const Size &size) {
  return element.expand({size}).toEvent(1);
}

/// `size` independent draws, in a plate of their own.
Tensor sampleInPlate(const std::string &name, const Distribution &element,
                     const std::string &plateName, const Size &size) {
  auto scope = with(plate(plateName, size));
  return sample(name, element);
}

/// Observes the entry "y", which has "N" rows.
void observeRows(const Distribution &likelihood, const Data &data) {
  auto rows = with(plate("rows", data["N"]));
  observe("y", likelihood, data["y"]);
}

/// A categorical site that is summed out.
Tensor sampleState(const std::string &name, const Tensor &probabilities) {
  return sample(name, Categorical(probabilities), {.infer = {.enumerate = Enumerate::Parallel}});
}

/// A small hierarchical model, in which the cost of a call shows.
void eightSchools(const Data &data) {
  Tensor mu = sample("mu", Normal(0, 5));
  Tensor tau = sample("tau", HalfCauchy(5));
  auto schools = with(plate("schools", data["J"]));
  Tensor z = sample("z", Normal(0, 1));
  observe("y", Normal(mu + tau * z, data["sigma"]), data["y"]);
}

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

/// An intercept and a slope for each county.
void radon(const Data &data) {
  Tensor muA = sample("mu_a", Normal(0, 10));
  Tensor muB = sample("mu_b", Normal(0, 10));
  Tensor sigmaA = sample("sigma_a", HalfNormal(1));
  Tensor sigmaB = sample("sigma_b", HalfNormal(1));
  Tensor sigmaY = sample("sigma_y", HalfNormal(1));
  Tensor a, b;
  {
    auto counties = with(plate("counties", data["J"]));
    a = muA + sigmaA * sample("z_a", Normal(0, 1));
    b = muB + sigmaB * sample("z_b", Normal(0, 1));
  }
  Tensor county = data["county"];
  observeRows(Normal(a[county] + b[county] * data["x"], sigmaY), data);
}

/// Logistic regression with five crossed group effects.
void election88(const Data &data) {
  Tensor alpha = sample("alpha", Normal(0, 100));
  Tensor beta = sample("beta", vectorOf(Normal(0, 100), data["K"]));
  Tensor predictor = alpha + matmul(data["X"], beta);
  for (const std::string group : {"age", "edu", "age_edu", "state", "region"}) {
    Tensor sigma = sample("sigma_" + group, Uniform(0, 100));
    Tensor effect = sampleInPlate("a_" + group, Normal(0, sigma), group, data["n_" + group]);
    predictor += effect[data[group]];
  }
  observeRows(Bernoulli(logits(predictor)), data);
}

/// Two-parameter item response, with every person answering every item.
void irt2pl(const Data &data) {
  Tensor muB = sample("mu_b", Normal(0, 5));
  Tensor sigmaTheta = sample("sigma_theta", HalfCauchy(2));
  Tensor sigmaA = sample("sigma_a", HalfCauchy(2));
  Tensor sigmaB = sample("sigma_b", HalfCauchy(2));
  Tensor theta = sampleInPlate("theta", Normal(0, sigmaTheta), "persons", data["J"]);
  Tensor a, b;
  {
    auto items = with(plate("items", data["I"]));
    a = sample("a", LogNormal(0, sigmaA));
    b = sample("b", Normal(muB, sigmaB));
  }
  auto cells =
      with(plate("rows", data["I"], {.dim = -2}), plate("columns", data["J"], {.dim = -1}));
  observe("y", Bernoulli(logits(unsqueeze(a, -1) * (theta - unsqueeze(b, -1)))), data["y"]);
}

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

/// Counts on a map, with a spatial effect that is smooth along the edges of a graph.
void bym2(const Data &data) {
  Tensor alpha = sample("alpha", Normal(0, 1));
  Tensor sigma = sample("sigma", HalfNormal(1));
  Tensor rho = sample("rho", Beta(0.5, 0.5));
  Tensor theta = sample("theta", vectorOf(Normal(0, 1), data["N"]));
  Tensor phi = sample("phi", vectorOf(Normal(0, 1000), data["N"]));
  {
    auto edges = with(plate("edges", data["E"]));
    factor("icar", -0.5 * square(phi[data["node1"]] - phi[data["node2"]]));
  }
  observe("centre", Normal(sum(phi), 0.001 * data["N"]), 0.0);
  Tensor effect = sigma * (sqrt(1 - rho) * theta + sqrt(rho / data["scaling"]) * phi);
  observeRows(Poisson(exp(data["log_exposure"] + alpha + effect)), data);
}

/// Overdispersed counts with an intercept for each group.
void negbin(const Data &data) {
  Tensor alpha = sample("alpha", Normal(0, 5));
  Tensor beta = sample("beta", vectorOf(Normal(0, 1), data["K"]));
  Tensor sigma = sample("sigma", HalfNormal(1));
  Tensor phi = sample("phi", Gamma(2, 0.1));
  Tensor a = sampleInPlate("a", Normal(alpha, sigma), "groups", data["G"]);
  Tensor logMean = a[data["group"]] + matmul(data["X"], beta);
  observeRows(NegativeBinomial(phi, logits(logMean - log(phi))), data);
}

/// Regression on a Gaussian process with a squared exponential kernel.
void gp(const Data &data) {
  Tensor rho = sample("rho", InverseGamma(5, 5));
  Tensor alpha = sample("alpha", HalfNormal(2));
  Tensor sigma = sample("sigma", HalfNormal(1));
  Tensor x = data["x"];
  Tensor c = square(alpha) * exp(-0.5 * square((unsqueeze(x, -1) - x) / rho)) +
             square(sigma) * eye(data["N"]);
  observe("y", MultivariateNormal(0, scaleTril(cholesky(c))), data["y"]);
}

/// Two-parameter item response, with the two parameters of an item correlated.
void hier2pl(const Data &data) {
  Tensor mu = sample("mu", Normal(0, tensor({1, 5})).toEvent(1));
  Tensor tau = sample("tau", vectorOf(Exponential(0.1), 2));
  Tensor correlation = sample("L", LKJCholesky(2, 4));
  Tensor xi =
      sampleInPlate("xi", MultivariateNormal(mu, scaleTril(unsqueeze(tau, -1) * correlation)),
                    "items", data["I"]);
  Tensor theta = sampleInPlate("theta", Normal(0, 1), "persons", data["J"]);
  Tensor a = exp(select(xi, 1, 0)), b = select(xi, 1, 1);
  Tensor item = data["item"];
  observeRows(Bernoulli(logits(a[item] * (theta[data["person"]] - b[item]))), data);
}

/// A mixture of two normals, which the order of their means tells apart.
void gaussMix(const Data &data) {
  Tensor mu = sample("mu", vectorOf(Normal(0, 2), 2).withSupport(ordered));
  Tensor sigma = sample("sigma", vectorOf(HalfNormal(2), 2));
  Tensor theta = sample("theta", Beta(5, 5));
  auto rows = with(plate("rows", data["N"]));
  Tensor z = sampleState("z", stack({theta, 1 - theta}));
  observe("y", Normal(mu[z], sigma[z]), data["y"]);
}

/// Latent Dirichlet allocation.
void lda(const Data &data) {
  Tensor theta = sampleInPlate("theta", Dirichlet(data["alpha"]), "documents", data["M"]);
  Tensor phi = sampleInPlate("phi", Dirichlet(data["beta"]), "topics", data["K"]);
  auto words = with(plate("words", data["N"]));
  Tensor z = sampleState("z", theta[data["doc"]]);
  observe("word", Categorical(phi[z]), data["word"]);
}

/// A hidden Markov model with two normal emissions.
void hmm(const Data &data) {
  Tensor transition =
      sampleInPlate("transition", Dirichlet(data["concentration"]), "states", data["K"]);
  Distribution means = Normal(data["prior_loc"], 1).toEvent(1).withSupport(ordered);
  Tensor muU = sample("mu_u", means);
  Tensor muV = sample("mu_v", means);
  Tensor next = ones(Size(data["K"])) / data["K"];
  for (int64_t t : markov(data["T"])) {
    std::string step = std::to_string(t);
    Tensor z = sampleState("z_" + step, next);
    observe("u_" + step, Normal(muU[z], data["sigma_u"]), data["u"][t]);
    observe("v_" + step, Normal(muV[z], data["sigma_v"]), data["v"][t]);
    next = transition[z];
  }
}

/// A series whose variance follows its own last value and the last residual.
void garch11(const Data &data) {
  Tensor mu = sample("mu", Normal(0, 100));
  Tensor alpha0 = sample("alpha0", HalfNormal(100));
  Tensor alpha1 = sample("alpha1", Beta(1, 2));
  Tensor beta1 = sample("beta1", Uniform(0, 1 - alpha1));
  Tensor sigma = data["sigma0"];
  for (int64_t t : markov(data["T"])) {
    Tensor y = data["y"][t];
    observe("y_" + std::to_string(t), Normal(mu, sigma), y);
    sigma = sqrt(alpha0 + alpha1 * square(y - mu) + beta1 * square(sigma));
  }
}

} // namespace

const std::map<std::string, ModelFunction> &models() {
  static const std::map<std::string, ModelFunction> table = {
      {"bym2", bym2},
      {"diamonds", diamonds},
      {"eight_schools", eightSchools},
      {"election88", election88},
      {"garch11", garch11},
      {"gauss_mix", gaussMix},
      {"gp", gp},
      {"hier_2pl", hier2pl},
      {"hmm", hmm},
      {"horseshoe", horseshoe},
      {"irt_2pl", irt2pl},
      {"lda", lda},
      {"logistic_large", logisticLarge},
      {"negbin", negbin},
      {"radon", radon},
      {"wells", wells},
  };
  return table;
}

} // namespace ppl::bench
