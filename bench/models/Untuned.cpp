// Models that the compiler was not tuned for, each as it was first written from the manual, before
// any timing. They show what a new model can expect, so their forms must stay as they are.

#include "Common.h"

#include <cmath>
#include <numbers>

namespace ppl::bench {

namespace {

using State = std::vector<Tensor>;

void renewal(const Data &data) {
  Tensor mu = sample("mu", Normal(0, 0.3));
  Tensor sigma = sample("sigma", HalfNormal(0.05));
  Tensor reported = sample("reported", Beta(4, 6));
  Tensor phi = sample("phi", Gamma(2, 0.1));
  auto regions = with(plate("regions", data["R"]));
  Tensor seed = sample("seed", LogNormal(4, 1));
  Tensor z = sample("z", vectorOf(Normal(0, 1), data["W"]));
  Tensor logR = mu + sigma * cumsum(z), population = data["population"];
  State start{unsqueeze(seed, -1) * ones(Size(data["G"])), population};
  scan(data["T"], start, [&](const State &state, const Tensor &t) {
    const Tensor &recent = state[0], &susceptible = state[1];
    Tensor force = exp(transpose(logR)[data["week"][t]]) * matmul(recent, data["interval"]);
    Tensor infected = -susceptible * expm1(-force / population);
    observe("y", NegativeBinomial(phi, logits(log(reported * infected / phi))), data["y"][t]);
    return State{cat({unsqueeze(infected, -1), slice(recent, 1, 0, -1)}, 1),
                 susceptible - infected};
  });
}

void pkRk4(const Data &data) {
  Tensor mu = sample("mu", Normal(log(data["typical"]), 0.5).toEvent(1));
  Tensor omega = sample("omega", vectorOf(HalfNormal(0.3), 6));
  Tensor sigma = sample("sigma", HalfNormal(0.3));
  auto subjects = with(plate("subjects", data["S"]));
  Tensor theta = transpose(exp(mu + omega * sample("z", vectorOf(Normal(0, 1), 6))));
  Tensor ka = theta[0], vmax = theta[1], km = theta[2], v1 = theta[3], q = theta[4], v2 = theta[5];
  auto slope = [&](const Tensor &amount) {
    Tensor c = amount[1] / v1, absorbed = ka * amount[0], moved = q * (c - amount[2] / v2);
    return stack({-absorbed, absorbed - moved - vmax * c / (km + c), moved});
  };
  Tensor dt = data["dt"], none = zeros(Size(data["S"]));
  auto [last, path] =
      scan(data["T"], stack({data["dose"], none, none}), [&](const Tensor &x, const Tensor &) {
        Tensor k1 = slope(x), k2 = slope(x + dt / 2 * k1);
        Tensor k3 = slope(x + dt / 2 * k2), k4 = slope(x + dt * k3);
        Tensor next = x + dt / 6 * (k1 + 2 * k2 + 2 * k3 + k4);
        return std::pair(next, next[1] / v1);
      });
  auto samples = with(plate("samples", data["J"]));
  observe("y", LogNormal(log(path[data["seen"]]), sigma), data["y"]);
}

void holtWinters(const Data &data) {
  Tensor damping = sample("damping", Beta(9, 1));
  auto series = with(plate("series", data["S"]));
  Tensor alpha = sample("alpha", Beta(2, 4));
  Tensor beta = sample("beta", Beta(1, 15));
  Tensor gamma = sample("gamma", Beta(2, 10));
  Tensor sigma = sample("sigma", HalfNormal(1));
  Tensor level0 = sample("level0", Normal(10, 5));
  Tensor trend0 = sample("trend0", Normal(0, 0.2));
  Tensor season0 = sample("season0", vectorOf(Normal(0, 1), data["P"]));
  scan(data["T"], State{level0, trend0, season0}, [&](const State &state, const Tensor &t) {
    Tensor trend = damping * state[1], level = state[0] + trend, season = select(state[2], 1, 0);
    Tensor y = data["y"][t], error = y - level - season;
    observe("y", Normal(level + season, sigma), y);
    return State{level + alpha * error, trend + beta * error,
                 cat({slice(state[2], 1, 1), unsqueeze(season + gamma * error, -1)}, 1)};
  });
}

void varyingSlopes(const Data &data) {
  Tensor mu = sample("mu", vectorOf(Normal(0, 2), data["K"]));
  Tensor tau = sample("tau", vectorOf(HalfNormal(1), data["K"]));
  Tensor root = sample("L", LKJCholesky(data["K"].item<int64_t>(), 2));
  Tensor sigma = sample("sigma", HalfNormal(1));
  Tensor z = sampleInPlate("z", vectorOf(Normal(0, 1), data["K"]), "groups", data["G"]);
  Tensor beta = mu + tau * matmul(z, transpose(root));
  observeRows(Normal(sum(data["X"] * beta[data["group"]], -1), sigma), data);
}

void nMixture(const Data &data) {
  Tensor beta = sample("beta", Normal(tensor({2, 0, 0}), 1).toEvent(1));
  Tensor alpha = sample("alpha", vectorOf(Normal(0, 1.5), 2));
  auto sites = with(plate("sites", data["S"]));
  Tensor rate = exp(matmul(data["X"], beta));
  Tensor prior = Poisson(unsqueeze(rate, -1)).logProb(arange(Size(data["M"])));
  Tensor n = sample("n", Categorical(logits(prior)), {.infer = {.enumerate = Enumerate::Parallel}});
  auto visits = with(plate("visits", data["V"]));
  observe("y", Binomial(n, logits(alpha[0] + alpha[1] * data["wind"])), data["y"]);
}

/// A squared-exponential process at `x`, from the first `size` sines on [-boundary, boundary].
Tensor process(const std::string &name, const Data &data, const Size &size, double logLength) {
  using std::numbers::pi;
  Tensor amplitude = sample("amplitude" + name, HalfNormal(0.5));
  Tensor length = sample("length" + name, LogNormal(logLength, 0.5));
  Tensor z = sample("z" + name, vectorOf(Normal(0, 1), size));
  Tensor boundary = data["boundary"], frequency = (arange(size) + 1) * pi / (2 * boundary);
  Tensor basis = sin(outer(data["x"] + boundary, frequency)) / sqrt(boundary);
  Tensor weight =
      amplitude * sqrt(std::sqrt(2 * pi) * length) * exp(-square(length * frequency) / 4);
  return matmul(basis, weight * z);
}

void hsgp(const Data &data) {
  Tensor alpha = sample("alpha", Normal(2, 1));
  Tensor slow = process("1", data, data["M1"], -0.7);
  Tensor fast = process("2", data, data["M2"], -2.7);
  observeRows(Poisson(exp(alpha + slow + fast)), data);
}

void bandit(const Data &data) {
  Tensor mu = sample("mu", Normal(tensor({-1, -1, 1}), 1).toEvent(1));
  Tensor tau = sample("tau", vectorOf(HalfNormal(0.5), 3));
  auto subjects = with(plate("subjects", data["S"]));
  Tensor traits = transpose(mu + tau * sample("z", vectorOf(Normal(0, 1), 3)));
  Tensor gain = sigmoid(traits[0]), loss = sigmoid(traits[1]), beta = exp(traits[2]);
  Size arms = data["A"];
  scan(data["T"], 0.5 * ones({data["S"], arms}), [&](const Tensor &q, const Tensor &t) {
    Tensor choice = data["choice"][t], reward = data["reward"][t];
    observe("choice", Categorical(logits(unsqueeze(beta, -1) * q)), choice);
    Tensor rate = unsqueeze(where(reward == 1, gain, loss), -1);
    return where(unsqueeze(choice, -1) == arange(arms), q + rate * (unsqueeze(reward, -1) - q), q);
  });
}

void cjs(const Data &data) {
  Size gaps = Size(data["T"]) - 1;
  Tensor survival = sample("survival", vectorOf(Normal(1, 1), gaps));
  Tensor slope = sample("slope", Normal(0, 1));
  Tensor capture = sample("capture", vectorOf(Beta(2, 2), gaps));
  auto animals = with(plate("animals", data["N"]));
  scan(gaps, ones(Size(data["N"])), [&](const Tensor &before, const Tensor &t) {
    Tensor marked = data["first"] <= t, phi = sigmoid(survival[t] + slope * data["mass"]);
    Tensor alive = sample("alive", Bernoulli(where(marked, phi * before, 1.0)),
                          {.infer = {.enumerate = Enumerate::Parallel}});
    auto watched = with(mask(marked));
    observe("y", Bernoulli(capture[t] * alive), data["y"][t + 1]);
    return alive;
  });
}

/// A random walk for each team, with a row for each period.
Tensor ability(const std::string &name, const Data &data) {
  Tensor drift = sample(name + "_drift", HalfNormal(0.05));
  Tensor start = sample(name + "_start", vectorOf(Normal(0, 0.3), data["K"]));
  return start +
         drift * cumsum(sample(name + "_z", matrixOf(Normal(0, 1), data["P"], data["K"])), 0);
}

void dixonColes(const Data &data) {
  Tensor base = sample("base", Normal(0, 0.5));
  Tensor advantage = sample("advantage", Normal(0, 0.5));
  Tensor rho = sample("rho", Uniform(-0.1, 0.1));
  Tensor attack = ability("attack", data);
  Tensor defence = ability("defence", data);
  Tensor when = data["period"], home = data["home"], away = data["away"];
  Tensor x = data["home_goals"], y = data["away_goals"];
  Tensor lambda =
      exp(base + advantage + index(attack, {when, home}) - index(defence, {when, away}));
  Tensor mu = exp(base + index(attack, {when, away}) - index(defence, {when, home}));
  auto matches = with(plate("matches", data["N"]));
  observe("home_goals", Poisson(lambda), x);
  observe("away_goals", Poisson(mu), y);
  Tensor tau =
      where(x == 0 && y == 0, 1 - lambda * mu * rho,
            where(x == 0 && y == 1, 1 + lambda * rho,
                  where(x == 1 && y == 0, 1 + mu * rho, where(x == 1 && y == 1, 1 - rho, 1.0))));
  factor("low_scores", log(tau));
}

void mediaMix(const Data &data) {
  Tensor decay = sample("decay", vectorOf(Beta(2, 2), data["C"]));
  Tensor half = sample("half", vectorOf(LogNormal(0, 0.5), data["C"]));
  Tensor shape = sample("shape", vectorOf(Gamma(6, 4), data["C"]));
  Tensor mu = sample("mu", vectorOf(Normal(-1, 1), data["C"]));
  Tensor tau = sample("tau", vectorOf(HalfNormal(0.5), data["C"]));
  Tensor gamma = sample("gamma", vectorOf(Normal(0, 1), data["K"]));
  Tensor sigma = sample("sigma", HalfNormal(1));
  auto geos = with(plate("geos", data["G"]));
  Tensor base = sample("base", Normal(0, 2));
  Tensor beta = exp(mu + tau * sample("z", vectorOf(Normal(0, 1), data["C"])));
  auto [last, stock] =
      scan(data["T"], zeros({data["G"], data["C"]}), [&](const Tensor &before, const Tensor &t) {
        Tensor now = data["spend"][t] + decay * before;
        return std::pair(now, now);
      });
  Tensor hill = pow(stock, shape) / (pow(stock, shape) + pow(half, shape));
  auto weeks = with(plate("weeks", data["T"]));
  observe("y", Normal(base + sum(beta * hill, -1) + matmul(data["controls"], gamma), sigma),
          data["y"]);
}

} // namespace

ModelTable untuned() {
  return {{"renewal", renewal},
          {"pk_rk4", pkRk4},
          {"holt_winters", holtWinters},
          {"varying_slopes", varyingSlopes},
          {"n_mixture", nMixture},
          {"hsgp", hsgp},
          {"bandit", bandit},
          {"cjs", cjs},
          {"dixon_coles", dixonColes},
          {"media_mix", mediaMix}};
}

} // namespace ppl::bench
