// Further posteriors that defeat a default sampler, each as its author would first write it.

#include "Common.h"

namespace ppl::bench {

namespace {

Tensor sampleEach(const std::string &name, const Distribution &element, const Size &size) {
  return sampleInPlate(name, element, name + "_plate", size);
}

void nestedCounts(const Data &data) {
  Tensor mu = sample("mu", Normal(0, 2));
  Tensor regionSd = sample("region_sd", HalfNormal(1));
  Tensor districtSd = sample("district_sd", HalfNormal(1));
  Tensor region = sampleEach("region", Normal(mu, regionSd), data["R"]);
  Tensor district = sampleEach("district", Normal(region[data["parent"]], districtSd), data["N"]);
  observeRows(Poisson(data["exposure"] * exp(district)), data);
}

void robustGroups(const Data &data) {
  Tensor mu = sample("mu", Normal(0, 5));
  Tensor tau = sample("tau", HalfNormal(1));
  Tensor sigma = sample("sigma", HalfNormal(2));
  Tensor effect = sampleEach("effect", StudentT(4, 0, tau), data["G"]);
  observeRows(Normal(mu + effect[data["group"]], sigma), data);
}

void linearTrend(const Data &data) {
  Tensor levelSd = sample("level_sd", HalfNormal(0.5));
  Tensor slopeSd = sample("slope_sd", HalfNormal(0.1));
  Tensor noise = sample("noise", HalfNormal(1));
  Tensor start = sample("start", Normal(0, 5));
  scan(data["N"], std::vector<Tensor>{start, 0.0}, [&](const auto &before, const Tensor &t) {
    Tensor level = sample("level", Normal(before[0] + before[1], levelSd));
    Tensor slope = sample("slope", Normal(before[1], slopeSd));
    observe("y", Normal(level, noise), data["y"][t]);
    return std::vector{level, slope};
  });
}

void countPanel(const Data &data) {
  Tensor mu = sample("mu", Normal(0, 2));
  Tensor phi = sample("phi", Beta(5, 2));
  Tensor sigma = sample("sigma", HalfNormal(0.5));
  scan(data["T"], zeros(Size(data["S"])), [&](const Tensor &before, const Tensor &t) {
    auto sites = with(plate("sites", data["S"]));
    Tensor state = sample("state", Normal(phi * before, sigma));
    observe("y", Poisson(exp(mu + state)), data["y"][t]);
    return state;
  });
}

void sparseLogit(const Data &data) {
  Tensor alpha = sample("alpha", Normal(0, 2));
  Tensor tau = sample("tau", HalfNormal(0.2));
  Tensor lambda = sampleEach("lambda", HalfCauchy(1), data["X"].size(1));
  Tensor beta = sampleEach("beta", Normal(0, tau * lambda), data["X"].size(1));
  observeRows(Bernoulli(logits(alpha + matmul(data["X"], beta))), data);
}

/// Written non-centred, from habit, although every subject has plenty of data.
void richSlopes(const Data &data) {
  Tensor beta = sampleEach("beta", Normal(0, 5), 2);
  Tensor sigma = sample("sigma", HalfNormal(2));
  Tensor tau = sampleEach("tau", HalfNormal(2), 2);
  Tensor L = sample("L", LKJCholesky(2, 2));
  Tensor z = sample("z", matrixOf(Normal(0, 1), data["S"], 2));
  Tensor line = transpose((beta + matmul(z, transpose(unsqueeze(tau, -1) * L)))[data["subject"]]);
  observeRows(Normal(line[0] + line[1] * data["x"], sigma), data);
}

void gammaRates(const Data &data) {
  Tensor mean = sample("mean", LogNormal(0, 1));
  Tensor shape = sample("shape", LogNormal(3, 1.5));
  Tensor rate = sampleEach("rate", Gamma(shape, shape / mean), data["N"]);
  observeRows(Poisson(rate * data["exposure"]), data);
}

void betaShares(const Data &data) {
  Tensor mean = sample("mean", Beta(1, 1));
  Tensor size = sample("size", LogNormal(4, 1.5));
  Tensor share = sampleEach("share", Beta(mean * size, (1 - mean) * size), data["N"]);
  observeRows(Binomial(data["trials"], share), data);
}

void noisyPredictor(const Data &data) {
  Tensor alpha = sample("alpha", Normal(0, 5)), beta = sample("beta", Normal(0, 5));
  Tensor centre = sample("centre", Normal(0, 5));
  Tensor spread = sample("spread", HalfNormal(2)), sigma = sample("sigma", HalfNormal(1));
  auto rows = with(plate("rows", data["N"]));
  Tensor truth = sample("truth", Normal(centre, spread));
  observe("x", Normal(truth, data["error"]), data["x"]);
  observe("y", Normal(alpha + beta * truth, sigma), data["y"]);
}

/// A non-centred random walk, under readings that are far more precise than its steps.
void preciseWalk(const Data &data) {
  Tensor drift = sample("drift", HalfNormal(1));
  Tensor start = sample("start", Normal(0, 5));
  Tensor step = sampleEach("step", Normal(0, 1), data["N"]);
  observeRows(Poisson(exp(start + drift * cumsum(step))), data);
}

} // namespace

ModelTable funnels() {
  return {{"nested_counts", nestedCounts},     {"robust_groups", robustGroups},
          {"linear_trend", linearTrend},       {"count_panel", countPanel},
          {"sparse_logit", sparseLogit},       {"rich_slopes", richSlopes},
          {"gamma_rates", gammaRates},         {"beta_shares", betaShares},
          {"noisy_predictor", noisyPredictor}, {"precise_walk", preciseWalk}};
}

} // namespace ppl::bench
