// ppl-bench-start [STEPS...] gives the processor time until svi() has taken its first step, with
// the making of an AutoNormal guide, and until drawFromGuide() and predict() have made one draw,
// for series of these lengths. Each row has a process of its own, and no cache of machine code.

#include "ppl/ppl.h"

#include <fmt/core.h>

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <ctime>

using namespace ppl;

namespace {

const SampleOptions summed{.infer = {.enumerate = Enumerate::Parallel}};
const ObserveOptions gaps{.missing = Missing::Skip};
constexpr int64_t seriesInPanel = 8, horizon = 20;

void autoregression(const Data &data) {
  const Tensor slope = sample("slope", Uniform(-1, 1)), noise = sample("noise", HalfNormal(1));
  scan(data["y"].size(0), 0.0, [&](const Tensor &before, const Tensor &t) {
    return observe("y", Normal(slope * before, noise), data["y"][t], gaps);
  });
}

void garch(const Data &data) {
  const Tensor floor = sample("floor", HalfNormal(1)),
               shares = sample("shares", Dirichlet(ones(3)));
  scan(data["y"].size(0), 1.0, [&](const Tensor &variance, const Tensor &t) {
    const Tensor y = observe("y", Normal(0, sqrt(variance)), data["y"][t], gaps);
    return floor + shares[0] * square(y) + shares[1] * variance;
  });
}

void stateSpace(const Data &data) {
  const Tensor drift = sample("drift", HalfNormal(1));
  scan(data["y"].size(0), 0.0, [&](const Tensor &before, const Tensor &t) {
    const Tensor level = sample("level", Normal(before, drift));
    observe("y", Normal(level, 1), data["y"][t], gaps);
    return level;
  });
}

void switching(const Data &data) {
  const Tensor moves = sample("moves", Dirichlet(ones({2, 2})).toEvent());
  const Tensor slopes = sample("slopes", Normal(zeros(2), 0.5).toEvent());
  scan(data["y"].size(0), {0, 0.0}, [&](const std::vector<Tensor> &before, const Tensor &t) {
    const Tensor z = sample("z", Categorical(moves[before[0]]), summed);
    return std::vector{z, observe("y", Normal(slopes[z] * before[1], 1), data["y"][t], gaps)};
  });
}

void panel(const Data &data) {
  auto series = with(plate("series", seriesInPanel, {.subsampleSize = 2}));
  const Tensor y = subsample(data["panel"], 0), slope = sample("slope", Uniform(-1, 1));
  scan(y.size(0), zeros(slope.shape()), [&](const Tensor &level, const Tensor &t) {
    return slope * level + 0.1 * observe("panel", Normal(level, 1), y[t], gaps);
  });
}

void nested(const Data &data) {
  const Tensor slope = sample("slope", Uniform(-1, 1));
  scan(data["panel"].size(0), 0.0, [&](const Tensor &before, const Tensor &day) {
    const Tensor level = sample("level", Normal(before, 1));
    scan(seriesInPanel, level, [&](const Tensor &mean, const Tensor &hour) {
      observe("panel", Normal(mean, 1), data["panel"][day][hour], gaps);
      return slope * mean;
    });
    return level;
  });
}

/// Series of which the first `known` steps have values.
Data makeData(int64_t steps, int64_t known) {
  const Tensor t = arange(steps), y = where(t < known, sin(0.7 * t), NAN);
  return {{"y", y}, {"panel", unsqueeze(y, 1) * cos(arange(seriesInPanel))}};
}

double secondsOf(const std::function<void()> &work) {
  const std::clock_t start = std::clock();
  work();
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

void measure(const char *name, const Model &model, int64_t steps, const Loss &loss) {
  const Data data = makeData(steps, steps);
  std::optional<AutoGuide> guide;
  ParamStore store;
  Draws draws;
  const double toFit = secondsOf([&] {
    guide = AutoNormal(model, data);
    std::stop_source stop;
    svi(model, *guide, data, store,
        {.loss = loss,
         .progress = [&](const Progress &) { stop.request_stop(); },
         .stopToken = stop.get_token()});
  });
  const double toDraw =
      secondsOf([&] { draws = drawFromGuide(model, *guide, data, store, {.draws = 1}); });
  const double toForecast =
      secondsOf([&] { predict(model, draws, makeData(steps + horizon, steps)); });
  const double toScore = secondsOf([&] { predict(model, draws, data, {.logLikelihood = true}); });
  fmt::print("| {} | {} | {:.2f} | {:.2f} | {:.2f} | {:.2f} |\n", name, steps, toFit, toDraw,
             toForecast, toScore);
}

/// Returns whether the work has succeeded.
bool inChild(const std::function<void()> &work) {
  std::fflush(stdout);
  if (const pid_t child = fork(); child != 0) {
    int status = 1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
  }
  try {
    work();
  } catch (const Error &error) {
    fmt::print(stderr, "{}\n", error.what());
    std::exit(1);
  }
  std::exit(0);
}

struct Case {
  const char *name;
  void (*model)(const Data &);
  Loss loss = traceElbo();
  bool isLowered = false;
};

} // namespace

int main(int argc, char **argv) {
  std::vector<int64_t> lengths;
  for (const char *argument : std::span(argv + 1, argv + argc))
    lengths.push_back(std::atoll(argument));
  if (lengths.empty())
    lengths = {100, 1000, 10'000};
  if (std::ranges::min(lengths) < 1) {
    std::fputs("usage: ppl-bench-start [STEPS...], each at least 1\n", stderr);
    return 2;
  }
  setenv("PPL_CACHE_DIR", "off", 1);
  const Case cases[] = {{"Autoregression", autoregression},
                        {"GARCH", garch},
                        {"State space", stateSpace},
                        {"The same, 16 particles", stateSpace, traceElbo({.particles = 16})},
                        {"The same, from IR", stateSpace, traceElbo(), true},
                        {"Switching autoregression", switching, traceEnumElbo()},
                        {"Panel in minibatches", panel},
                        {"Nested scans", nested}};
  fmt::print("| Model | Steps | svi | drawFromGuide | Forecast | Log likelihood |\n");
  bool succeeded = true;
  for (const Case &own : cases)
    for (int64_t steps : lengths)
      succeeded &= inChild([&] {
        measure(own.name,
                own.isLowered ? Model(lower(own.model, makeData(steps, steps))) : own.model, steps,
                own.loss);
      });
  return succeeded ? 0 : 1;
}
