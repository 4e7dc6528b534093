// Jobs that cross features at random. PPL_TEST_SEEDS sets how many.

#include "Algorithms/Fits.h"
#include "JIT/Support.h"

#include <random>

namespace ppl::test {
namespace {

struct Features {
  explicit Features(uint64_t seed) {
    std::mt19937_64 random(seed);
    for (bool *feature : {&labels, &masks, &gaps, &minibatches, &scans, &enumerates, &params,
                          &handlers, &asProgram})
      *feature = random() % 2;
    minibatches &= !scans;
  }

  bool labels, masks, gaps, minibatches, scans, enumerates, params, handlers, asProgram;
};

/// y = a[g] + b x + w + 0.5 (the y before) + 2 z + noise, with each part only under its feature.
void simulate(const Features &has, const Data &data) {
  Tensor b = sample("b", Normal(0, 1)), sigma = sample("sigma", LogNormal(0, 0.2));
  Tensor a = has.labels ? sample("a", Normal(zeros({data["g_count"]}), 2).toEvent(1)) : Tensor();
  Tensor w = has.params ? param("w", 0.5) : 0.0;
  auto row = [&](const std::function<Tensor(const std::string &)> &read, const Tensor &before) {
    Tensor mean =
        deterministic("mean", (has.labels ? a[read("g")] : 0.0) + b * read("x") + w + 0.5 * before);
    auto shown = with(mask(has.masks ? read("keep") : Tensor(true)));
    if (has.enumerates)
      mean = mean + 2 * sample("z", Bernoulli(0.3), summed);
    return observe("y", Normal(mean, sigma), read("y"),
                   {.missing = has.gaps ? Missing::Skip : Missing::Refuse});
  };
  if (has.scans) {
    scan(data["x"].size(0), 0.0, [&](const Tensor &before, const Tensor &t) {
      row([&](const std::string &key) { return data[key][t]; }, before);
      return data["x"][t];
    });
    return;
  }
  auto rows = with(plate("rows", data["x"].size(0),
                         has.minibatches ? PlateOptions{.subsampleSize = 5} : PlateOptions()));
  row([&](const std::string &key) { return subsample(data[key], 0); }, 0.0);
}

Model modelWith(const Features &has) {
  auto model = [has](const Data &data) { simulate(has, data); };
  if (has.handlers)
    return scale(reparam(condition(model, {{"sigma", 1.5}}), {{"b", LocScaleReparam(0.0)}}), 2.0);
  return model;
}

Data makeTable(const Features &has, std::mt19937_64 &random, int rows,
               const std::vector<std::string> &labels) {
  std::string text = "g,x,y,keep\n";
  auto number = [&] { return std::to_string(static_cast<double>(random() % 4000) / 1000 - 2); };
  for (int row = 0; row < rows; ++row) {
    text += labels[row % labels.size()] + "," + number();
    text += "," + (has.gaps && row % 3 == 1 ? "NA" : number());
    text += random() % 4 ? ",true\n" : ",false\n";
  }
  return parseTable(text);
}

TEST(RandomJobs, PredictAsTheEagerModelDoes) {
  for (uint64_t seed : seeds(12)) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    const Features has(seed);
    std::mt19937_64 random(seed);
    const Data train = makeTable(has, random, 8, {"oak", "elm", "yew"});
    const Data next =
        makeTable(has, random, 3 + static_cast<int>(random() % 7), {"yew", "ash", "elm"});
    ParamStore store;
    auto current = with(store);
    const Model model = has.asProgram ? lower(modelWith(has), train) : modelWith(has);
    Draws draws;
    if (has.minibatches || has.params) {
      const AutoNormal guide(model, train);
      // A program has fixed ranks, so its sites are summed out by the pass.
      const Model summedOut = has.asProgram ? lower(model, train).run("--ppl-enumerate") : model;
      svi(summedOut, guide, train, store, {.loss = traceEnumElbo(), .steps = 20});
      draws = drawFromGuide(model, guide, train, store, {.draws = 300});
    } else {
      draws = nuts(compile(model, train), {.chains = 1, .draws = 300, .warmup = 50});
    }
    Draws made;
    {
      auto unrelated = with(ParamStore());
      made = predict(model, saved(draws), next, {.logLikelihood = true, .seed = seed});
    }

    // The eager model takes every row, and the indices of the fit: elm, oak, yew, and then ash.
    Features whole = has;
    whole.minibatches = false;
    Data numbered = next;
    numbered.set("g", tensor(std::vector{3, 0, 2})[constant(next["g"])]).set("g_count", 4);
    const int64_t rows = next["x"].size(0);
    for (int64_t i = 0; i < draws.size(); i += 30) {
      Data values = draws.draw(i);
      const Data predicted = made.draw(i);
      if (has.labels) {
        EXPECT_TRUE(within(slice(predicted["a"], 0, 0, 3), values["a"], 0));
        values.set("a", predicted.given("a"));
      }
      auto run = [&](double z) {
        const Trace sites = trace(replay(modelWith(whole), Data(values).set("z", z * ones(rows))))
                                .getTrace(numbered);
        auto each = [&](const std::string &name,
                        const std::function<Tensor(const Message &)> &read) {
          std::vector<Tensor> steps;
          for (int64_t t = 0; has.scans && t < rows; ++t)
            steps.push_back(read(sites[name + "[" + std::to_string(t) + "]"]));
          return has.scans ? stack(steps) : read(sites[name]);
        };
        return std::pair(each("mean", &Message::value), each("y", &Message::unscaledLogProb));
      };
      const auto [mean, terms] = run(0);
      EXPECT_TRUE(within(predicted["mean"], mean, 1e-10));
      EXPECT_TRUE(within(predicted["y_log_lik"],
                         has.enumerates ? log(0.7 * exp(terms) + 0.3 * exp(run(1).second)) : terms,
                         1e-10));
    }
    const Tensor sigma = has.handlers ? Tensor(1.5) : unsqueeze(draws.pooled("sigma"), -1);
    const Tensor noise =
        (made.pooled("y") - made.pooled("mean") - (has.enumerates ? 2 * made.pooled("z") : 0)) /
        sigma;
    EXPECT_NEAR(mean(noise).item(), 0, 0.15);
    EXPECT_NEAR(stddev(noise).item(), 1, 0.1);
    if (has.enumerates)
      EXPECT_NEAR(mean(made.pooled("z")).item(), 0.3, 0.07);
  }
}

void multilevel(const Data &data) {
  Tensor tau = sample("tau", LogNormal(0, 0.3)), b = sample("b", Normal(0, 1));
  Tensor a = tau * sample("a", Normal(zeros({data["g_count"]}), 1).toEvent(1));
  auto rows = with(plate("rows", data["x"].size(0)));
  Tensor wild = sample("wild", Bernoulli(0.15), summed);
  observe("y", Normal(a[data["g"]] + b * data["x"], 0.4 + 2 * wild), data["y"]);
}

// If the data come from the prior, a held-out value falls in a predictive interval at its nominal
// rate. Each simulation holds out one row of a known group and one of a new group.
TEST(RandomJobs, HeldOutValuesFallInTheirIntervals) {
  const Data all = parseTable("g,x\nb,0\nb,1\nb,-1\nc,2\nc,0\nd,1\nd,-2\nd,0\nc,1.5\na,-1\n");
  const Data next = parseTable("g,x\nc,1.5\na,-1\n");
  Data train = parseTable("g,x\nb,0\nb,1\nb,-1\nc,2\nc,0\nd,1\nd,-2\nd,0\n");
  std::optional<CompiledModel> compiled;
  const std::vector<uint64_t> simulations = seeds(40);
  const Tensor levels = tensor({{0.5}, {0.9}});
  Tensor inside = 0.0;
  for (uint64_t simulation : simulations) {
    const Data unseen = Data(all).set("y", zeros(10));
    const Tensor y =
        constant(trace(seed(uncondition(multilevel), simulation)).getTrace(unseen)["y"].value);
    train.set("y", slice(y, 0, 0, 8));
    compiled = compiled ? compiled->bind(train) : compile(multilevel, train);
    const Draws draws = nuts(*compiled, {.chains = 1, .seed = simulation, .warmup = 300});
    const Tensor rank = mean(
        predict(multilevel, draws, next, {.seed = simulation}).pooled("y") < slice(y, 0, 8), 0);
    inside = inside + (abs(rank - 0.5) < levels / 2);
  }
  const auto count = static_cast<double>(simulations.size());
  EXPECT_TRUE(within((inside / count - levels) / sqrt(levels * (1 - levels) / count), 0, 3.5))
      << inside / count;
}

} // namespace
} // namespace ppl::test
