#include "Cases.h"

namespace ppl::bench {

namespace {

using State = std::vector<Tensor>;

Tensor noise(const Shape &shape) { return Normal(0, 1).sample(shape); }
Tensor indices(int64_t size, const Shape &shape) { return Categorical(ones(size)).sample(shape); }
Tensor latent(const std::string &name, const Shape &shape) {
  return sample(name, Normal(0, 1).expand(shape).toEvent());
}

/// One step of a series, which adds `suffix` to the names of its sites.
using Step = std::function<State(const State &, const Tensor &t, const std::string &suffix)>;
using Runner = void (*)(const Size &, State, const Step &);

void byScan(const Size &length, State state, const Step &step) {
  scan(length, state, [&](const State &before, const Tensor &t) { return step(before, t, ""); });
}

void byLoop(const Size &length, State state, const Step &step) {
  for (const int64_t t : markov(length))
    state = step(state, t, std::to_string(t));
}

Data panel(int64_t steps, int64_t series, int64_t order = 1) {
  const Tensor y = noise({steps, series});
  return {
      {"T", steps}, {"S", series}, {"K", order}, {"y", y}, {"by_series", constant(transpose(y))}};
}

enum class Readings : uint8_t { InStep, BySeries, AfterLoop };

/// Exponential smoothing with a trend, whose errors are bounded.
Model smoothing(Runner run, Readings readings = Readings::InStep) {
  return [=](const Data &data) {
    auto series = with(plate("series", data["S"]));
    Tensor alpha = sample("alpha", Beta(2, 4)), beta = sample("beta", Beta(1, 9));
    Tensor sigma = sample("sigma", HalfNormal(1)), start = sample("start", Normal(0, 1));
    State forecasts;
    run(data["T"], {start, 0 * start}, [&](const State &x, const Tensor &t, const auto &suffix) {
      Tensor y = readings == Readings::BySeries ? select(data["by_series"], 1, t) : data["y"][t];
      Tensor forecast = x[0] + 0.9 * x[1], error = tanh(y - forecast);
      if (readings == Readings::AfterLoop)
        forecasts.push_back(forecast);
      else
        observe("y" + suffix, Normal(forecast, sigma), y);
      return State{forecast + alpha * error, 0.9 * x[1] + beta * error};
    });
    if (readings == Readings::AfterLoop) {
      auto steps = with(plate("steps", data["T"]));
      observe("y", Normal(stack(forecasts), sigma), data["y"]);
    }
  };
}

enum class Window : uint8_t { Shifted, Stacked, Separate };

/// A moving average of the last "K" errors.
Model movingAverage(Runner run, Window window) {
  return [=](const Data &data) {
    const int64_t lags = Size(data["K"]);
    Tensor theta = latent("theta", {lags}) / lags;
    auto series = with(plate("series", data["S"]));
    Tensor mu = sample("mu", Normal(0, 1)), sigma = sample("sigma", HalfNormal(1));
    const bool isSeparate = window == Window::Separate;
    const State none =
        isSeparate ? State(lags, zeros(mu.shape())) : State{zeros({data["S"], lags})};
    run(data["T"], none, [&](const State &before, const Tensor &t, const auto &suffix) {
      Tensor forecast = isSeparate ? mu : mu + matmul(before[0], theta);
      for (int64_t k = 0; isSeparate && k < lags; ++k)
        forecast = forecast + theta[k] * before[k];
      observe("y" + suffix, Normal(forecast, sigma), data["y"][t]);
      State errors{data["y"][t] - forecast};
      if (window == Window::Shifted)
        return State{cat({unsqueeze(errors[0], -1), slice(before[0], 1, 0, lags - 1)}, 1)};
      for (int64_t k = 0; k + 1 < lags; ++k)
        errors.push_back(isSeparate ? before[k] : select(before[0], 1, k));
      return isSeparate ? errors : State{stack(errors, 1)};
    });
  };
}

/// Hidden Markov models of "K" states.
Model chains(Runner run) {
  return [=](const Data &data) {
    Size states = data["K"];
    Tensor moves = sample("moves", Dirichlet(ones({states, states})).toEvent());
    Tensor means = latent("means", {states});
    auto series = with(plate("series", data["S"]));
    const Tensor first = cast(zeros(Size(data["S"])), DType::Int);
    run(data["T"], {first}, [&](const State &before, const Tensor &t, const auto &suffix) {
      Tensor state = sampleState("state" + suffix, moves[before[0]]);
      observe("y" + suffix, Normal(means[state], 1), data["y"][t]);
      return State{state};
    });
  };
}

/// A Kalman filter of "K" states, whose sum is read.
Model filter(Runner run) {
  return [=](const Data &data) {
    Size states = data["K"];
    Tensor a = latent("a", {states, states}) / states, q = exp(latent("q", {states}));
    run(data["T"], {zeros(states), eye(states)},
        [&](const State &x, const Tensor &t, const auto &suffix) {
          Tensor m = matmul(a, x[0]), p = matmul(matmul(a, x[1]), transpose(a)) + diag(q);
          Tensor cross = sum(p, 0), spread = sum(cross) + 1, y = data["y"][t][0];
          observe("y" + suffix, Normal(sum(m), sqrt(spread)), y);
          return State{m + cross * (y - sum(m)) / spread, p - outer(cross, cross) / spread};
        });
  };
}

/// Counts round a random walk, which a function makes of its increments.
Model walk(Tensor (*accumulate)(const Tensor &)) {
  return [=](const Data &data) {
    Tensor level = accumulate(0.1 * latent("z", data["y"].shape()));
    observe("y", Poisson(exp(level)).toEvent(), floor(abs(data["y"])));
  };
}

Tensor sumByScan(const Tensor &x) {
  auto add = [&](const Tensor &total, const Tensor &t) {
    return std::pair(total + x[t], total + x[t]);
  };
  return scan(x.size(0), zeros(x[0].shape()), add).second;
}

Tensor sumByLoop(const Tensor &x) {
  State totals{x[0]};
  for (int64_t t = 1; t < x.size(0); ++t)
    totals.push_back(totals.back() + x[t]);
  return stack(totals);
}

Data table(int64_t rows, int64_t columns) {
  const Tensor x = noise({rows, columns});
  return {{"N", rows},
          {"K", columns},
          {"X", x},
          {"by_column", constant(transpose(x))},
          {"y", indices(2, {rows})},
          {"class", indices(columns, {rows})},
          {"i", indices(40, {rows})},
          {"j", indices(200, {rows})},
          {"reading", noise({rows})}};
}

using Formula = Tensor (*)(const Data &, const Tensor &beta);

/// A logistic regression on a formula in one coefficient for each column.
Model regression(Formula formula) {
  return [=](const Data &data) {
    observeRows(Bernoulli(logits(formula(data, latent("beta", {data["K"]})))), data);
  };
}

Tensor product(const Data &data, const Tensor &beta) { return matmul(data["X"], beta); }

Tensor productByLoop(const Data &data, const Tensor &beta) {
  Tensor total = 0.0;
  for (int64_t k = 0; k < beta.size(0); ++k)
    total = total + beta[k] * select(data["X"], 1, k);
  return total;
}

/// The sum along an axis of x^h / (1 + x^h).
Tensor saturate(const Tensor &power, int64_t axis) { return sum(power / (1 + power), axis); }

/// A logistic regression on the cells of a table of effects.
Model cells(Formula formula) {
  return [=](const Data &data) {
    observeRows(Bernoulli(logits(formula(data, latent("effect", {40, 200})))), data);
  };
}

/// A model that gives each row's log likelihood as a formula in a vector.
Model terms(Formula formula) {
  return [=](const Data &data) {
    Tensor beta = latent("beta", {data["K"]});
    auto rows = with(plate("rows", data["N"]));
    factor("y", formula(data, beta));
  };
}

void choices(const Data &data) {
  Tensor beta = latent("beta", {data["K"]});
  auto rows = with(plate("rows", data["N"]));
  observe("y", Categorical(logits(data["X"] * beta)), data["class"]);
}

void mixture(const Data &data) {
  Tensor means = latent("beta", {data["K"]});
  auto rows = with(plate("rows", data["N"]));
  observe("y", Normal(means[sampleState("z", ones(Size(data["K"])))], 1), data["reading"]);
}

void maskedRows(const Data &data) {
  Tensor beta = latent("beta", {data["K"]});
  auto kept = with(mask(data["reading"] > -1));
  observeRows(Bernoulli(logits(product(data, beta))), data);
}

std::vector<std::pair<std::string, Model>> scanOrLoop(Model (*make)(Runner)) {
  return {{"scan", make(byScan)}, {"C++ loop", make(byLoop)}};
}

} // namespace

// Each formula is `[](D data, T beta) { ... }`.
using D = const Data &;
using T = const Tensor &;

std::vector<Forms> equivalentForms() {
  const std::vector<std::pair<std::string, Model>> smoothings{
      {"scan", smoothing(byScan)},
      {"scan, time as the last axis", smoothing(byScan, Readings::BySeries)},
      {"C++ loop", smoothing(byLoop)},
      {"C++ loop, stacked", smoothing(byLoop, Readings::AfterLoop)}};
  const Data rows = table(3000, 6);
  return {
      {"Smoothing, one series", panel(200, 1), smoothings},
      {"Smoothing, 30 series", panel(100, 30), smoothings},
      {"A window of 6 errors",
       panel(100, 30, 6),
       {{"`cat` and `slice`", movingAverage(byScan, Window::Shifted)},
        {"`stack`", movingAverage(byScan, Window::Stacked)},
        {"a carry for each lag", movingAverage(byScan, Window::Separate)},
        {"C++ loop, `cat`", movingAverage(byLoop, Window::Shifted)},
        {"C++ loop, a tensor for each lag", movingAverage(byLoop, Window::Separate)}}},
      {"Hidden Markov models", panel(100, 30, 3), scanOrLoop(chains)},
      {"A Kalman filter", panel(100, 1, 4), scanOrLoop(filter)},
      {"Random walks",
       panel(100, 30),
       {{"`cumsum`", walk([](T x) { return cumsum(x, 0); })},
        {"`cumsum`, last axis", walk([](T x) { return transpose(cumsum(transpose(x))); })},
        {"scan", walk(sumByScan)},
        {"C++ loop", walk(sumByLoop)}}},
      {"A linear predictor",
       rows,
       {{"`matmul`", regression(product)},
        {"`matmul`, transposed", regression([](D d, T b) { return matmul(b, d["by_column"]); })},
        {"`sum`", regression([](D d, T b) { return sum(d["X"] * b, -1); })},
        {"C++ loop", regression(productByLoop)},
        {"`sigmoid`",
         terms([](D d, T b) { return Bernoulli(sigmoid(product(d, b))).logProb(d["y"]); })}}},
      {"Saturation",
       rows,
       {{"`pow`", regression([](D d, T b) { return saturate(pow(abs(d["X"]), b), 1); })},
        {"`exp` and `log`",
         regression([](D d, T b) { return saturate(exp(b * log(abs(d["X"]))), 1); })},
        {"`pow`, rows as the last axis", regression([](D d, T b) {
           return saturate(pow(abs(d["by_column"]), unsqueeze(b, -1)), 0);
         })}}},
      {"Cells of a table",
       rows,
       {{"one index", cells([](D d, T x) { return flatten(x)[200 * d["i"] + d["j"]]; })},
        {"two indices", cells([](D d, T x) { return index(x, {d["i"], d["j"]}); })},
        {"two, transposed",
         cells([](D d, T x) { return index(transpose(x), {d["j"], d["i"]}); })}}},
      {"A choice of 6",
       rows,
       {{"`logits`", choices},
        {"`softmax`",
         terms([](D d, T b) { return Categorical(softmax(d["X"] * b, -1)).logProb(d["class"]); })},
        {"`logsumexp`", terms([](D d, T b) {
           Tensor worth = d["X"] * b;
           return index(worth, {arange(Size(d["N"])), d["class"]}) - logsumexp(worth, -1);
         })}}},
      {"A mixture of 6",
       rows,
       {{"enumerated", mixture},
        {"`MixtureSameFamily`", terms([](D d, T b) {
           return MixtureSameFamily(Categorical(ones(6)), Normal(b, 1)).logProb(d["reading"]);
         })},
        {"`logsumexp`", terms([](D d, T b) {
           return logsumexp(Normal(b, 1).logProb(unsqueeze(d["reading"], -1)) - log(d["K"]), -1);
         })}}},
      {"Rows left out",
       rows,
       {{"`mask`", maskedRows},
        {"`where`", terms([](D d, T b) {
           return where(d["reading"] > -1, Bernoulli(logits(product(d, b))).logProb(d["y"]), 0.0);
         })}}}};
}

std::vector<Sweep> smallSteps() {
  const std::vector<int64_t> series{1, 2, 3, 4, 5, 8, 9, 12, 13, 16, 24, 32, 33, 64, 128, 300},
      states{2, 3, 4, 5, 6, 7, 8, 9, 12, 16}, columns{1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 32, 64, 65};
  auto ofStates = [](int64_t n) { return table(2000, n); };
  return {{"Smoothing, series", smoothing(byScan), [](int64_t n) { return panel(100, n); }, series},
          {"Hidden Markov models, series", chains(byScan),
           [](int64_t n) { return panel(100, n, 3); }, series},
          {"A hidden Markov model, states", chains(byScan),
           [](int64_t n) { return panel(500, 1, n); }, states, 2},
          {"30 hidden Markov models, states", chains(byScan),
           [](int64_t n) { return panel(100, 30, n); }, states, 2},
          {"A Kalman filter, states", filter(byScan), [](int64_t n) { return panel(200, 1, n); },
           states, 3},
          {"A window, lags",
           movingAverage(byScan, Window::Shifted),
           [](int64_t n) { return panel(500, 1, n); },
           {2, 3, 4, 6, 8, 12, 16, 24, 25, 32, 52}},
          {"30 windows, lags",
           movingAverage(byScan, Window::Shifted),
           [](int64_t n) { return panel(100, 30, n); },
           {2, 3, 4, 6, 8, 12, 16, 24, 25, 32, 52}},
          {"A regression, columns", regression(product), ofStates, columns},
          {"A choice, classes", choices, ofStates, states},
          {"A mixture, components", mixture, ofStates, states}};
}

std::vector<Sweep> largeSteps() {
  auto ofRows = [](int64_t n) { return table(n, 6); };
  const std::vector<int64_t> rows{2000, 20000, 200000}, series{32, 320, 3200},
      steps{100, 1000, 10000};
  return {
      {"A regression, rows", regression(product), ofRows, rows},
      {"A mixture, rows", mixture, ofRows, rows},
      {"Smoothing, series", smoothing(byScan), [](int64_t n) { return panel(100, n); }, series},
      {"Smoothing, steps", smoothing(byScan), [](int64_t n) { return panel(n, 32); }, steps},
      {"Windows, steps", movingAverage(byScan, Window::Shifted),
       [](int64_t n) { return panel(n, 32, 12); }, steps},
      {"Hidden Markov models, series", chains(byScan), [](int64_t n) { return panel(100, n, 3); },
       series},
      {"Hidden Markov models, steps", chains(byScan), [](int64_t n) { return panel(n, 32, 3); },
       steps},
      {"A Kalman filter, steps", filter(byScan), [](int64_t n) { return panel(n, 1, 8); }, steps}};
}

} // namespace ppl::bench
