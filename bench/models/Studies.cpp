// Models of five kinds of study, each as it was first written from the manual. They were chosen and
// written before any timing, and their forms must stay as they are.

#include "Common.h"

namespace ppl::bench {

namespace {

/// Psychology: the linear ballistic accumulator, in which a right and a wrong answer race.
void ballistic(const Data &data) {
  Tensor mu = sample("mu", Normal(log(data["typical"]), 0.3).toEvent(1));
  Tensor tau = sample("tau", vectorOf(HalfNormal(0.2), 4));
  Tensor z = sampleInPlate("z", vectorOf(Normal(0, 1), 4), "subjects", data["S"]);
  Tensor own = transpose(exp(mu + tau * z)[data["subject"]]);
  Tensor range = own[2], gap = own[3], t = data["time"], isRight = data["right"] == 1;
  auto phi = [](const Tensor &x) { return exp(Normal(0, 1).logProb(x)); };
  auto density = [&](const Tensor &drift) {
    Tensor low = gap / t - drift, high = (gap + range) / t - drift;
    return (drift * (ndtr(high) - ndtr(low)) + phi(low) - phi(high)) / range;
  };
  auto survival = [&](const Tensor &drift) {
    Tensor low = gap / t - drift, high = (gap + range) / t - drift;
    return t / range * (high * ndtr(high) - low * ndtr(low) + phi(high) - phi(low));
  };
  auto trials = with(plate("trials", data["N"]));
  factor("race", log(density(where(isRight, own[0], own[1]))) +
                     log(survival(where(isRight, own[1], own[0]))));
}

/// Demography: Lee and Carter's deaths by age and year, with an effect of the year of birth.
void leeCarter(const Data &data) {
  Size ages = data["A"], years = data["T"];
  Tensor level = sample("level", Normal(data["typical"], 1).toEvent(1));
  Tensor response = sample("response", vectorOf(Normal(1, 0.3), ages));
  Tensor drift = sample("drift", Normal(0, 0.05));
  Tensor tau = sample("tau", vectorOf(HalfNormal(0.05), 2));
  Tensor period = cumsum(drift + tau[0] * sample("z", vectorOf(Normal(0, 1), years)));
  Tensor cohort = tau[1] * sample("u", vectorOf(Normal(0, 1), ages + years - 1));
  Tensor born = arange(years) - unsqueeze(arange(ages), -1) + ages - 1;
  Tensor rate = exp(unsqueeze(level, -1) + outer(response, period) + cohort[born]);
  auto cells = with(plate("years", years), plate("ages", ages));
  observe("y", Poisson(data["exposure"] * rate), data["y"]);
}

/// Geostatistics: a Gaussian process in which each site depends on its nearest earlier neighbours.
void nearestNeighbours(const Data &data) {
  Tensor beta = sample("beta", vectorOf(Normal(0, 3), data["K"]));
  Tensor sill = square(sample("sigma", HalfNormal(2)));
  Tensor nugget = square(sample("tau", HalfNormal(1)));
  Tensor range = sample("range", LogNormal(-2, 0.5));
  Tensor mean = matmul(data["X"], beta), residual = data["y"] - mean;
  Tensor among = sill * exp(-data["among"] / range) + nugget * eye(data["M"]);
  Tensor towards = sill * exp(-data["towards"] / range);
  Tensor weights = squeeze(choleskySolve(cholesky(among), unsqueeze(towards, -1)), -1);
  Tensor site = data["site"];
  auto sites = with(plate("sites", data["S"]));
  observe("y",
          Normal(mean[site] + sum(weights * residual[data["neighbours"]], -1),
                 sqrt(sill + nugget - sum(weights * towards, -1))),
          data["y"][site]);
}

/// Diagnosis with no gold standard: Dawid and Skene's raters, each with a table of confusions.
void dawidSkene(const Data &data) {
  Size classes = data["K"];
  Tensor prevalence = sample("prevalence", Dirichlet(2 * ones(classes)));
  Tensor confusion =
      sample("confusion", Dirichlet(1 + 4 * eye(classes)).expand({data["J"], classes}).toEvent(2));
  auto items = with(plate("items", data["I"]));
  Tensor truth = sampleState("truth", prevalence);
  auto ratings = with(plate("ratings", data["R"]));
  observe("y", Categorical(index(confusion, {data["rater"], truth})), data["y"]);
}

/// Sport: Plackett and Luce's orders of finishing, by drivers in the cars of teams.
void plackettLuce(const Data &data) {
  Tensor tau = sample("tau", vectorOf(HalfNormal(1), 2));
  Tensor grid = sample("grid", Normal(0, 1));
  Tensor driver = tau[0] * sampleInPlate("z_driver", Normal(0, 1), "drivers", data["D"]);
  Tensor team = tau[1] * sampleInPlate("z_team", Normal(0, 1), "teams", data["C"]);
  Tensor worth = driver[data["driver"]] + team[data["team"]] + grid * data["start"];
  auto races = with(plate("races", data["R"]));
  factor("order", sum(worth - flip(logCumsumExp(flip(worth, -1)), -1), -1));
}

} // namespace

ModelTable studies() {
  return {{"ballistic", ballistic},
          {"lee_carter", leeCarter},
          {"nearest_neighbours", nearestNeighbours},
          {"dawid_skene", dawidSkene},
          {"plackett_luce", plackettLuce}};
}

} // namespace ppl::bench
