// Models with effects for groups.

#include "Common.h"

namespace ppl::bench {

namespace {

/// A small hierarchical model, in which the cost of a call shows.
void eightSchools(const Data &data) {
  Tensor mu = sample("mu", Normal(0, 5));
  Tensor tau = sample("tau", HalfCauchy(5));
  auto schools = with(plate("schools", data["J"]));
  Tensor z = sample("z", Normal(0, 1));
  observe("y", Normal(mu + tau * z, data["sigma"]), data["y"]);
}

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

/// Sparse ratings, as the products of a user's and an item's "R" traits.
void factorisation(const Data &data) {
  Tensor mu = sample("mu", Normal(0, 5));
  Tensor tau = sample("tau", HalfNormal(1));
  Tensor sigma = sample("sigma", HalfNormal(1));
  Tensor u = sampleInPlate("u", vectorOf(Normal(0, 1), data["R"]), "users", data["U"]);
  Tensor v = sampleInPlate("v", vectorOf(Normal(0, tau), data["R"]), "items", data["I"]);
  observeRows(Normal(mu + sum(u[data["user"]] * v[data["item"]], -1), sigma), data);
}

} // namespace

ModelTable hierarchies() {
  return {{"bym2", bym2},
          {"eight_schools", eightSchools},
          {"election88", election88},
          {"factorisation", factorisation},
          {"hier_2pl", hier2pl},
          {"irt_2pl", irt2pl},
          {"negbin", negbin},
          {"radon", radon}};
}

} // namespace ppl::bench
