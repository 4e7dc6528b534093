// Models from the literature of five fields, each as it was first written from the manual. Their
// forms must stay as they are.

#include "Common.h"

#include <numbers>

namespace ppl::bench {

namespace {

using std::numbers::pi;

/// Hydrology: yearly floods, whose law changes once, in an unknown year.
void changePoint(const Data &data) {
  Tensor level = sample("level", vectorOf(Normal(10, 5), 2));
  Tensor spread = sample("spread", vectorOf(LogNormal(0.5, 0.5), 2));
  Tensor slope = sample("slope", Normal(0, 1));
  Size years = data["N"];
  Tensor late = arange(years) >= sampleState("change", ones(years));
  observeRows(Gumbel(where(late, level[1], level[0]) + slope * data["climate"],
                     where(late, spread[1], spread[0])),
              data);
}

/// Ecology: tracks of unequal lengths, with a hidden behaviour that sets strides and turns.
void movement(const Data &data) {
  Size states = data["K"];
  Tensor start = sample("start", Dirichlet(ones(states)));
  Tensor moves = sample("moves", Dirichlet(1 + 8 * eye(states)).toEvent(1));
  Tensor stride = sample("stride", LogNormal(log(data["typical"]), 0.5).toEvent(1));
  Tensor shape = sample("shape", vectorOf(Gamma(4, 2), states));
  Tensor persistence = sample("persistence", vectorOf(Beta(2, 2), states));
  auto tracks = with(plate("tracks", data["S"]));
  Tensor none = cast(zeros(Size(data["S"])), DType::Int);
  scan(data["T"], none, [&](const Tensor &before, const Tensor &t) {
    auto followed = with(mask(t < data["length"]));
    Tensor state = sampleState("state", where(t == 0, start, moves[before]));
    observe("step", Gamma(shape[state], shape[state] / stride[state]), data["step"][t]);
    Tensor rho = persistence[state];
    factor("turn",
           log((1 - square(rho)) / (2 * pi * (1 + square(rho) - 2 * rho * cos(data["turn"][t])))));
    return state;
  });
}

/// Networks: people who are near each other in a latent plane are more often friends.
void latentSpace(const Data &data) {
  Size people = data["N"];
  Tensor alpha = sample("alpha", Normal(0, 2));
  Tensor tau = sample("tau", HalfNormal(2));
  Tensor sigma = sample("sigma", HalfNormal(1));
  Tensor place = tau * sample("z", matrixOf(Normal(0, 1), people, 2));
  Tensor sociality = sigma * sample("u", vectorOf(Normal(0, 1), people));
  Tensor distance = sqrt(sum(square(unsqueeze(place, 1) - place), -1));
  auto pairs = with(plate("second", people), plate("first", people),
                    mask(unsqueeze(arange(people), -1) < arange(people)));
  observe("y", Bernoulli(logits(alpha + unsqueeze(sociality, -1) + sociality - distance)),
          data["y"]);
}

/// Astronomy: the velocity of a star that planets pull, with Kepler's equation by Newton's method.
void radialVelocity(const Data &data) {
  Size planets = data["P"];
  Tensor period = sample("period", LogNormal(log(data["guess"]), 0.01).toEvent(1));
  Tensor phase = sample("phase", vectorOf(Normal(0, 2), planets));
  Tensor e = sample("e", vectorOf(Beta(0.867, 3.03), planets));
  Tensor omega = sample("omega", vectorOf(Normal(0, 2), planets));
  Tensor amplitude = sample("amplitude", vectorOf(LogNormal(2, 1), planets));
  Tensor zero = sample("zero_point", vectorOf(Normal(0, 10), data["I"]));
  Tensor jitter = sample("jitter", vectorOf(HalfNormal(3), data["I"]));
  Tensor mean = 2 * pi * unsqueeze(data["time"], -1) / period + phase;
  Tensor eccentric = mean + e * sin(mean);
  for (int step = 0; step < 6; ++step)
    eccentric = eccentric - (eccentric - e * sin(eccentric) - mean) / (1 - e * cos(eccentric));
  Tensor anomaly = 2 * atan2(sqrt(1 + e) * sin(eccentric / 2), sqrt(1 - e) * cos(eccentric / 2));
  Tensor velocity = sum(amplitude * (cos(anomaly + omega) + e * cos(omega)), -1);
  Tensor instrument = data["instrument"];
  observeRows(
      Normal(zero[instrument] + velocity, sqrt(square(data["error"]) + square(jitter[instrument]))),
      data);
}

/// Finance: orders of several kinds, each of which makes further ones likelier for a while.
void hawkes(const Data &data) {
  Size kinds = data["K"];
  Tensor base = sample("base", vectorOf(LogNormal(-1, 1), kinds));
  Tensor decay = sample("decay", vectorOf(LogNormal(0.5, 0.5), kinds));
  Tensor branching = sample("branching", matrixOf(Exponential(5), kinds, kinds));
  Tensor kind = data["kind"], horizon = data["horizon"];
  scan(data["N"], zeros(kinds), [&](const Tensor &before, const Tensor &i) {
    Tensor excitement = before * exp(-decay * data["gap"][i]);
    factor("events", log((base + excitement)[kind[i]]));
    return excitement + decay * branching[kind[i]];
  });
  Tensor spent = 1 - exp(-outer(horizon - cumsum(data["gap"]), decay));
  factor("quiet", -horizon * sum(base) - sum(branching[kind] * spent));
}

} // namespace

ModelTable fields() {
  return {{"change_point", changePoint},
          {"movement", movement},
          {"latent_space", latentSpace},
          {"radial_velocity", radialVelocity},
          {"hawkes", hawkes}};
}

} // namespace ppl::bench
