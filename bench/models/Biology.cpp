// Five models from the life sciences, each as it was first written from the manual. They were
// chosen and written before any timing, and their forms must stay as they are.

#include "Common.h"

namespace ppl::bench {

namespace {

using State = std::vector<Tensor>;

/// Toxicology: a logistic curve of four parameters for each compound, on plates that differ.
void compoundCurves(const Data &data) {
  Tensor mu = sample("mu", vectorOf(Normal(0, 1), 3));
  Tensor tau = sample("tau", vectorOf(HalfNormal(1), 3));
  Tensor sigma = sample("sigma", HalfNormal(0.2));
  Tensor top = sampleInPlate("top", Normal(1, 0.1), "plates", data["P"]);
  Tensor own =
      transpose(mu + tau * sampleInPlate("z", vectorOf(Normal(0, 1), 3), "compounds", data["C"]));
  Tensor c = data["compound"], bottom = sigmoid(own[0][c]);
  Tensor left = 1 / (1 + pow(data["dose"] / exp(own[1][c]), exp(own[2][c])));
  observeRows(StudentT(4, top[data["plate"]] * (bottom + (1 - bottom) * left), sigma), data);
}

/// Neuroscience: the hierarchical Gaussian filter, by which subjects learn a changing chance.
void gaussianFilter(const Data &data) {
  Tensor mu = sample("mu", Normal(tensor({-3, -5, 0.5}), 0.5).toEvent(1));
  Tensor tau = sample("tau", vectorOf(HalfNormal(0.3), 3));
  auto subjects = with(plate("subjects", data["S"]));
  Tensor traits = transpose(mu + tau * sample("z", vectorOf(Normal(0, 1), 3)));
  Tensor none = zeros(Size(data["S"]));
  scan(data["T"], State{none, none + 1, none, none + 1}, [&](const State &x, const Tensor &t) {
    observe("choice", Bernoulli(logits(exp(traits[2]) * x[0])), data["choice"][t]);
    Tensor chance = sigmoid(x[0]), volatility = exp(x[2] + traits[0]), before = x[1] + volatility;
    Tensor variance = 1 / (1 / before + chance * (1 - chance));
    Tensor step = variance * (data["outcome"][t] - chance);
    Tensor weight = volatility / before, surprise = (variance + square(step)) / before - 1;
    Tensor upper =
        1 / (1 / (x[3] + exp(traits[1])) + weight / 2 * (weight + (2 * weight - 1) * surprise));
    return State{x[0] + step, variance, x[2] + upper * weight * surprise / 2, upper};
  });
}

/// Genomics: counts of reads, with a level, an effect and a dispersion for each gene.
void geneCounts(const Data &data) {
  Tensor tau = sample("tau", vectorOf(HalfNormal(0.2), 2));
  Tensor typical = sample("typical", Normal(2, 1));
  auto genes = with(plate("genes", data["G"]));
  Tensor level = sample("level", Normal(3, 2));
  Tensor effect = tau[0] * sample("z_effect", Normal(0, 1));
  Tensor logShape = typical + tau[1] * sample("z_shape", Normal(0, 1));
  auto samples = with(plate("samples", data["S"]));
  Tensor logMean = level + outer(data["treated"], effect) + unsqueeze(log(data["depth"]), -1);
  observe("y", NegativeBinomial(exp(logShape), logits(logMean - logShape)), data["y"]);
}

/// Evolution: Felsenstein's pruning of a known tree, with his model of unequal frequencies of
/// bases.
void phylogeny(const Data &data) {
  const int64_t tips = Size(data["N"]);
  Tensor frequency = sample("frequency", Dirichlet(5 * ones(4)));
  Tensor length = sample("length", vectorOf(Exponential(10), 2 * tips - 2));
  State partial;
  for (int64_t tip = 0; tip < tips; ++tip)
    partial.push_back(cast(unsqueeze(data["base"][tip], -1) == arange(4), DType::Real));
  auto fromChild = [&](const Tensor &child) {
    const auto node = child.item<int64_t>();
    Tensor stays = exp(-length[node] / (1 - sum(square(frequency))));
    return matmul(partial[node], stays * eye(4) + (1 - stays) * unsqueeze(frequency, -1));
  };
  for (int64_t node = 0; node < tips - 1; ++node)
    partial.push_back(fromChild(data["left"][node]) * fromChild(data["right"][node]));
  auto sites = with(plate("sites", data["S"]));
  factor("alignment", log(matmul(partial.back(), frequency)));
}

/// Fisheries: numbers at age, which recruitment renews and which Baranov's catch depletes.
void catchAtAge(const Data &data) {
  Size ages = data["A"], years = data["T"];
  Tensor first = sample("first", vectorOf(LogNormal(5, 1), ages));
  Tensor steepness = sample("steepness", LogNormal(0, 0.5));
  Tensor half = sample("half", Normal(3, 1)), slope = sample("slope", LogNormal(0, 0.3));
  Tensor q = sample("q", LogNormal(-1, 0.5)), sigma = sample("sigma", vectorOf(HalfNormal(0.3), 2));
  Tensor effort = exp(-1.2 + 0.1 * cumsum(sample("z", vectorOf(Normal(0, 1), years))));
  Tensor luck = exp(0.4 * sample("u", vectorOf(Normal(0, 1), years)));
  Tensor selected = sigmoid(slope * (arange(ages) - half));
  scan(years, first, [&](const Tensor &numbers, const Tensor &t) {
    Tensor fishing = effort[t] * selected, total = fishing + data["natural"];
    Tensor left = numbers * exp(-total), spawners = sum(numbers * data["mature"]);
    Tensor caught = fishing / total * (numbers - left);
    observe("catch", LogNormal(log(caught), sigma[0]).toEvent(1), data["caught"][t]);
    observe("survey", LogNormal(log(q * numbers), sigma[1]).toEvent(1), data["survey"][t]);
    Tensor recruits = luck[t] * steepness * spawners / (1 + spawners / 1000);
    return cat({unsqueeze(recruits, 0), slice(left, 0, 0, -2),
                sum(slice(left, 0, -2), 0, {.keepDims = true})});
  });
}

} // namespace

ModelTable biology() {
  return {{"compound_curves", compoundCurves},
          {"gaussian_filter", gaussianFilter},
          {"gene_counts", geneCounts},
          {"phylogeny", phylogeny},
          {"catch_at_age", catchAtAge}};
}

} // namespace ppl::bench
