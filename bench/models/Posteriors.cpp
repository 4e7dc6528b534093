// Ten posteriors that defeat a default sampler, each as its author would first write it.

#include "../Models.h"

#include <ppl/ppl.h>

namespace ppl::bench {

namespace {

Tensor sampleEach(const std::string &name, const Distribution &element, const Size &size) {
  auto scope = with(plate(name + "_plate", size));
  return sample(name, element);
}

void observeRows(const Distribution &likelihood, const Data &data) {
  auto rows = with(plate("rows", data["y"].size(0)));
  observe("y", likelihood, data["y"]);
}

void schools(const Data &data) {
  Tensor mu = sample("mu", Normal(0, 5));
  Tensor tau = sample("tau", HalfCauchy(5));
  Tensor theta = sampleEach("theta", Normal(mu, tau), data["y"].size(0));
  observeRows(Normal(theta, data["sigma"]), data);
}

void sparseGroups(const Data &data) {
  Tensor mu = sample("mu", Normal(0, 2));
  Tensor slope = sample("slope", Normal(0, 2));
  Tensor tau = sample("tau", HalfNormal(1));
  Tensor a = sampleEach("a", Normal(mu, tau), data["G"]);
  observeRows(Bernoulli(logits(a[data["group"]] + slope * data["x"])), data);
}

/// Written non-centred, from habit, although every group has plenty of data.
void richGroups(const Data &data) {
  Tensor mu = sample("mu", Normal(0, 5));
  Tensor tau = sample("tau", HalfNormal(5));
  Tensor z = sampleEach("z", Normal(0, 1), data["G"]);
  observeRows(Poisson(exp(mu + tau * z[data["group"]])), data);
}

void crossed(const Data &data) {
  Tensor beta = sampleEach("beta", Normal(0, 5), 2);
  Tensor sigma = sample("sigma", HalfNormal(2));
  Tensor tauItem = sample("tau_item", HalfNormal(1));
  Tensor tau = sampleEach("tau", HalfNormal(1), 2);
  Tensor L = sample("L", LKJCholesky(2, 2));
  Tensor u =
      sampleEach("u", MultivariateNormal(beta, scaleTril(unsqueeze(tau, -1) * L)), data["S"]);
  Tensor w = sampleEach("w", Normal(0, tauItem), data["I"]);
  Tensor line = transpose(u[data["subject"]]);
  observeRows(Normal(line[0] + line[1] * data["x"] + w[data["item"]], sigma), data);
}

/// Predictors as they come: a calendar year, an income and two prices that move together.
void rawScale(const Data &data) {
  Tensor alpha = sample("alpha", Normal(0, 1000));
  Tensor beta = sampleEach("beta", Normal(0, 10), data["X"].size(1));
  observeRows(Bernoulli(logits(alpha + matmul(data["X"], beta))), data);
}

void localLevel(const Data &data) {
  Tensor drift = sample("drift", HalfNormal(0.5));
  Tensor noise = sample("noise", HalfNormal(1));
  Tensor start = sample("start", Normal(0, 5));
  scan(data["y"].size(0), start, [&](const Tensor &before, const Tensor &t) {
    Tensor level = sample("level", Normal(before, drift));
    observe("y", Normal(level, noise), data["y"][t]);
    return level;
  });
}

void volatility(const Data &data) {
  Tensor mu = sample("mu", Normal(0, 2));
  Tensor phi = sample("phi", Beta(10, 2));
  Tensor sigma = sample("sigma", HalfNormal(0.5));
  scan(data["y"].size(0), mu, [&](const Tensor &before, const Tensor &t) {
    Tensor h = sample("h", Normal(mu + phi * (before - mu), sigma));
    observe("y", Normal(0, exp(h / 2)), data["y"][t]);
    return h;
  });
}

void shrinkage(const Data &data) {
  Tensor sigma = sample("sigma", HalfNormal(2));
  Tensor tau = sample("tau", HalfNormal(0.2));
  Tensor lambda = sampleEach("lambda", HalfCauchy(1), data["X"].size(1));
  Tensor beta = sampleEach("beta", Normal(0, tau * lambda), data["X"].size(1));
  observeRows(Normal(matmul(data["X"], beta), sigma), data);
}

void latentGp(const Data &data) {
  Tensor length = sample("length", InverseGamma(5, 5));
  Tensor amplitude = sample("amplitude", HalfNormal(1));
  Tensor level = sample("level", Normal(0, 2));
  Tensor x = data["x"];
  Tensor kernel = square(amplitude) * exp(-0.5 * square((unsqueeze(x, -1) - x) / length));
  Tensor f = sample("f", MultivariateNormal(0, covariance(kernel + 1e-6 * eye(x.size(0)))));
  observeRows(Poisson(exp(level + f)), data);
}

/// The doses stop short of the plateau, so `top` and `half` lie along a curved ridge.
void doseResponse(const Data &data) {
  Tensor base = sample("base", Normal(0, 10));
  Tensor top = sample("top", Normal(0, 50));
  Tensor half = sample("half", LogNormal(3, 1.5));
  Tensor sigma = sample("sigma", HalfNormal(2));
  observeRows(Normal(base + top * data["dose"] / (half + data["dose"]), sigma), data);
}

} // namespace

ModelTable posteriors() {
  return {{"schools", schools},        {"sparse_groups", sparseGroups},
          {"rich_groups", richGroups}, {"crossed", crossed},
          {"raw_scale", rawScale},     {"local_level", localLevel},
          {"volatility", volatility},  {"shrinkage", shrinkage},
          {"latent_gp", latentGp},     {"dose_response", doseResponse}};
}

} // namespace ppl::bench
