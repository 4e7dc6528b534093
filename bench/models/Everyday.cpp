// Models of the kinds that users of Stan and NumPyro fit every day, each as it was first written
// from the manual. They were chosen and written before any timing, and their forms must stay as
// they are.

#include "Common.h"

namespace ppl::bench {

namespace {

/// A multilevel regression of counts with extra zeros, as brms would write it.
void zeroInflated(const Data &data) {
  Tensor alpha = sample("alpha", StudentT(3, 0, 2.5));
  Tensor beta = sample("beta", vectorOf(Normal(0, 1), data["K"]));
  Tensor gamma = sample("gamma", vectorOf(Logistic(0, 1), data["L"]));
  Tensor tau = sample("tau", vectorOf(HalfNormal(1), 2));
  Tensor phi = sample("phi", Gamma(2, 0.5));
  Tensor site = tau[0] * sampleInPlate("z_site", Normal(0, 1), "sites", data["G"]);
  Tensor year = tau[1] * sampleInPlate("z_year", Normal(0, 1), "years", data["H"]);
  auto rows = with(plate("rows", data["N"]));
  Tensor eta = alpha + matmul(data["X"], beta) + site[data["site"]] + year[data["year"]] +
               log(data["effort"]);
  Tensor gate = matmul(data["Z"], gamma), y = data["y"];
  Tensor counted = logSigmoid(-gate) + NegativeBinomial(phi, logits(eta - log(phi))).logProb(y);
  factor("y", where(y == 0, logaddexp(logSigmoid(gate), counted), counted));
}

/// Prophet's forecast: a trend with changes of slope, times yearly and weekly seasons.
void prophet(const Data &data) {
  Tensor k = sample("k", Normal(0, 5));
  Tensor m = sample("m", Normal(0, 5));
  Tensor delta = sample("delta", vectorOf(Laplace(0, 0.05), data["S"]));
  Tensor beta = sample("beta", vectorOf(Normal(0, 10), data["K"]));
  Tensor sigma = sample("sigma", HalfNormal(0.5));
  Tensor t = data["t"], changes = data["changes"];
  Tensor passed = cast(unsqueeze(t, -1) >= changes, DType::Real);
  Tensor trend = (k + matmul(passed, delta)) * t + m + matmul(passed, -changes * delta);
  observeRows(Normal(trend * (1 + matmul(data["X"], beta)), sigma), data);
}

/// One epidemic in four compartments, which measures slow down, by a step of RK4 for each day.
void seir(const Data &data) {
  Tensor beta = sample("beta", LogNormal(-0.5, 0.3));
  Tensor onset = sample("onset", LogNormal(-1.2, 0.2));
  Tensor recovery = sample("recovery", LogNormal(-1.4, 0.2));
  Tensor remaining = sample("remaining", Beta(2.5, 4));
  Tensor delay = sample("delay", Gamma(5, 1));
  Tensor seed = sample("seed", LogNormal(3, 0.5));
  Tensor reported = sample("reported", Beta(2, 4));
  Tensor phi = sample("phi", Gamma(2, 0.1));
  Tensor people = data["population"];
  auto slope = [&](const Tensor &x, const Tensor &t) {
    Tensor contact = remaining + (1 - remaining) * sigmoid(data["measures"] + delay - t);
    Tensor exposed = beta * contact * x[0] * x[2] / people;
    Tensor ill = onset * x[1], recovered = recovery * x[2];
    return stack({-exposed, exposed - ill, ill - recovered, recovered});
  };
  Tensor start = stack({people - 2 * seed, seed, seed, 0 * seed});
  auto [last, cases] = scan(data["N"], start, [&](const Tensor &x, const Tensor &t) {
    Tensor k1 = slope(x, t), k2 = slope(x + k1 / 2, t + 0.5);
    Tensor k3 = slope(x + k2 / 2, t + 0.5), k4 = slope(x + k3, t + 1);
    Tensor change = (k1 + 2 * k2 + 2 * k3 + k4) / 6;
    return std::pair(x + change, change[2] + change[3]);
  });
  observeRows(NegativeBinomial(phi, logits(log(reported * cases / phi))), data);
}

/// A conjoint study: choices among products, by people whose tastes are correlated.
void mixedLogit(const Data &data) {
  Tensor mu = sample("mu", vectorOf(Normal(0, 2), data["K"]));
  Tensor tau = sample("tau", vectorOf(HalfNormal(1), data["K"]));
  Tensor root = sample("L", LKJCholesky(data["K"].item<int64_t>(), 2));
  Tensor z = sampleInPlate("z", vectorOf(Normal(0, 1), data["K"]), "people", data["R"]);
  Tensor taste = mu + tau * matmul(z, transpose(root));
  observeRows(Categorical(logits(sum(data["X"] * unsqueeze(taste[data["person"]], 1), -1))), data);
}

/// A confirmatory factor analysis, with the factors integrated out, as blavaan does it.
void factorAnalysis(const Data &data) {
  Tensor nu = sample("nu", vectorOf(Normal(0, 5), data["P"]));
  Tensor loading = sample("loading", vectorOf(LogNormal(0, 0.5), data["P"]));
  Tensor noise = sample("noise", vectorOf(Gamma(2, 2), data["P"]));
  Tensor root = sample("L", LKJCholesky(data["F"].item<int64_t>(), 1));
  Tensor common = unsqueeze(loading, -1) * root[data["factor_of"]];
  observeRows(
      MultivariateNormal(nu, covariance(matmul(common, transpose(common)) + diag(square(noise)))),
      data);
}

} // namespace

ModelTable everyday() {
  return {{"zero_inflated", zeroInflated},
          {"prophet", prophet},
          {"seir", seir},
          {"mixed_logit", mixedLogit},
          {"factor_analysis", factorAnalysis}};
}

} // namespace ppl::bench
