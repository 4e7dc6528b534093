// Models that need an adaptive solver, with their equations as they are usually stated.

#include "Common.h"

namespace ppl::bench {

namespace {

using State = std::vector<Tensor>;

/// A row of each trait of all subjects, and the scale of the noise.
std::pair<Tensor, Tensor> population(const Data &data, const Tensor &typical) {
  const int64_t traits = typical.size(0);
  Tensor mu = sample("mu", Normal(log(typical), 0.5).toEvent(1));
  Tensor omega = sample("omega", vectorOf(HalfNormal(0.5), traits));
  Tensor sigma = sample("sigma", HalfNormal(0.5));
  Tensor z = sampleInPlate("z", vectorOf(Normal(0, 1), traits), "subjects", data["S"]);
  return {transpose(exp(mu + omega * z)), sigma};
}

void predatorPrey(const Data &data) {
  Tensor theta = sample("theta", LogNormal(log(tensor({1.0, 0.05, 1.0, 0.05})), 0.5).toEvent(1));
  Tensor initial = sample("initial", vectorOf(LogNormal(log(10), 1), 2));
  Tensor sigma = sample("sigma", vectorOf(LogNormal(-1, 1), 2));
  auto slope = [&](const Tensor &, const State &x) {
    return State{(theta[0] - theta[1] * x[1]) * x[0], (theta[3] * x[0] - theta[2]) * x[1]};
  };
  Tensor path = stack(odeint(slope, {initial[0], initial[1]}, data["time"]), -1);
  auto times = with(plate("times", data["T"]));
  observe("y", LogNormal(log(path), sigma).toEvent(1), data["y"]);
}

void populationPk(const Data &data) {
  const auto [theta, sigma] = population(data, tensor({1.0, 10.0, 3.0, 30.0}));
  Tensor ka = theta[0], vmax = theta[1], km = theta[2], volume = theta[3];
  auto slope = [&](const Tensor &, const State &x) {
    Tensor c = x[1] / volume;
    return State{-ka * x[0], ka * x[0] - vmax * c / (km + c)};
  };
  OdeEvents doses{
      .amount = data["dose_amount"], .subject = data["dose_subject"], .time = data["dose_time"]};
  State amounts =
      odeint(slope, {0, 0}, data["time"], {.events = doses, .subject = data["subject"]});
  observeRows(LogNormal(log(amounts[1] / volume[data["subject"]]), sigma), data);
}

void seirRegions(const Data &data) {
  Tensor onset = sample("onset", LogNormal(log(0.3), 0.2));
  Tensor recovery = sample("recovery", LogNormal(log(0.2), 0.2));
  Tensor phi = sample("phi", Gamma(2, 0.1));
  Tensor mu = sample("mu", Normal(log(tensor({0.15, 0.5})), 0.5).toEvent(1));
  Tensor tau = sample("tau", vectorOf(HalfNormal(0.5), 2));
  auto regions = with(plate("regions", data["G"]));
  Tensor late = sample("late", LogNormal(mu[0], tau[0]));
  Tensor excess = sample("excess", LogNormal(mu[1], tau[1]));
  Tensor midpoint = sample("midpoint", Normal(25, 5));
  Tensor seed = sample("seed", LogNormal(log(20), 1));
  Tensor population = data["population"];
  auto slope = [&](const Tensor &t, const State &x) {
    Tensor infections = (late + excess * sigmoid((midpoint - t) / 3)) * x[0] * x[2] / population;
    return State{-infections, infections - onset * x[1], onset * x[1] - recovery * x[2],
                 recovery * x[2], onset * x[1]};
  };
  Tensor cases =
      odeint(slope, {population - 2 * seed, seed, seed, 0, 0}, arange(Size(data["T"]) + 1))[4];
  Tensor reported = 0.4 * (slice(cases, 0, 1) - slice(cases, 0, 0, -1));
  auto days = with(plate("days", data["T"]));
  observe("y", NegativeBinomial(phi, logits(log(reported) - log(phi))), transpose(data["y"]));
}

void stiffKinetics(const Data &data) {
  Tensor k = sample("k", LogNormal(log(tensor({0.05, 0.5, 1.0})), 1).toEvent(1));
  Tensor sigma = sample("sigma", HalfNormal(0.5));
  auto slope = [&](const Tensor &, const State &x) {
    Tensor decay = k[0] * x[0], pairing = k[1] * square(x[1]), exchange = k[2] * x[1] * x[2];
    return State{exchange - decay, 1e4 * (decay - pairing - exchange), pairing};
  };
  Tensor path = stack(odeint(slope, {1, 0, 0}, data["time"], {.method = OdeMethod::Stiff}), -1);
  auto times = with(plate("times", data["T"]));
  observe("y", LogNormal(log(path), sigma).toEvent(1), data["y"]);
}

void clotting(const Data &data) {
  const auto [theta, sigma] = population(data, tensor({1.0, 0.03, 1.2, 0.05}));
  Tensor ka = theta[0], ke = theta[1], c50 = theta[2], kout = theta[3];
  auto slope = [&](const Tensor &, const State &x) {
    return State{-ka * x[0], ka * x[0] - ke * x[1], kout * (c50 / (c50 + x[1]) - x[2])};
  };
  observe("y", Normal(odeint(slope, {12, 0, 1}, data["time"])[2], sigma).toEvent(), data["y"]);
}

void viralLoad(const Data &data) {
  const auto [theta, sigma] = population(data, tensor({15.0, 1.0, 5.0}));
  Tensor beta = theta[0], delta = theta[1], clear = theta[2];
  auto slope = [&](const Tensor &, const State &x) {
    Tensor infections = beta * x[0] * x[2];
    return State{-infections, infections - delta * x[1], clear * (x[1] - x[2])};
  };
  Tensor virus = odeint(slope, {1, 0, 1e-5}, data["time"])[2];
  observe("y", Normal(log(virus), sigma).toEvent(), data["y"]);
}

void neuron(const Data &data) {
  Tensor theta = sample("theta", Normal(tensor({0, 0, 3, 0, 0}), 1).toEvent());
  Tensor sigma = sample("sigma", HalfNormal(0.5));
  Tensor a = theta[0], b = theta[1], c = theta[2];
  auto slope = [&](const Tensor &, const State &x) {
    return State{c * (x[0] - pow(x[0], 3) / 3 + x[1]), (a - x[0] - b * x[1]) / c};
  };
  Tensor voltage = odeint(slope, {theta[3], theta[4]}, data["time"])[0];
  observe("y", Normal(voltage, sigma).toEvent(), data["y"]);
}

} // namespace

ModelTable dynamics() {
  return {{"clotting", clotting},           {"neuron", neuron},
          {"viral_load", viralLoad},        {"predator_prey", predatorPrey},
          {"population_pk", populationPk},  {"seir_regions", seirRegions},
          {"stiff_kinetics", stiffKinetics}};
}

} // namespace ppl::bench
