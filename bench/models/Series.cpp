// Models of time series.

#include "Common.h"

namespace ppl::bench {

namespace {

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

/// Returns whose log variance is an autoregression.
void stochVol(const Data &data) {
  Tensor mu = sample("mu", Cauchy(0, 10));
  Tensor phi = sample("phi", Uniform(-1, 1));
  Tensor sigma = sample("sigma", HalfCauchy(5));
  Tensor start = mu + sigma / sqrt(1 - square(phi)) * sample("z0", Normal(0, 1));
  scan(data["T"], start, [&](const Tensor &before, const Tensor &t) {
    Tensor h = mu + phi * (before - mu) + sigma * sample("z", Normal(0, 1));
    observe("y", Normal(0, exp(h / 2)), data["y"][t]);
    return h;
  });
}

/// A linear state-space model with "D" states and "M" readings, filtered exactly.
void kalman(const Data &data) {
  Tensor damping = sample("damping", Beta(8, 2));
  Tensor q = sample("q", vectorOf(HalfNormal(1), data["D"]));
  Tensor r = sample("r", vectorOf(HalfNormal(1), data["M"]));
  Tensor a = damping * data["A"], h = data["H"];
  std::vector<Tensor> prior{zeros(Size(data["D"])), eye(data["D"])};
  scan(data["T"], prior, [&](const std::vector<Tensor> &state, const Tensor &t) {
    Tensor m = matmul(a, state[0]);
    Tensor p = matmul(matmul(a, state[1]), transpose(a)) + diag(square(q));
    Tensor forecast = matmul(h, m), cross = matmul(h, p), y = data["y"][t];
    Tensor root = cholesky(matmul(cross, transpose(h)) + diag(square(r)));
    observe("y", MultivariateNormal(forecast, scaleTril(root)), y);
    Tensor gain = transpose(choleskySolve(root, cross));
    return std::vector<Tensor>{m + matmul(gain, y - forecast), p - matmul(gain, cross)};
  });
}

} // namespace

ModelTable series() {
  return {{"garch11", garch11}, {"hmm", hmm}, {"kalman", kalman}, {"stoch_vol", stochVol}};
}

} // namespace ppl::bench
