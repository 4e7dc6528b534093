// ppl-bench-cliffs forms|sizes|growth [WORDS] prints, as Markdown, how the time of a gradient
// depends on the way in which a model is written and on its sizes. WORDS picks the rows whose
// titles have them.

#include "Cases.h"
#include "JIT/Programs/Profile.h"

#include <fmt/format.h>

#include <cmath>
#include <ctime>

using namespace ppl;
using namespace ppl::bench;

namespace {

/// A larger ratio than this is a cliff, and is printed in bold.
constexpr double allowed = 1.5;

std::string showRatio(double ratio) {
  return ratio > allowed ? fmt::format("**{:.2f}**", ratio) : fmt::format("{:.2f}", ratio);
}

std::vector<double> pointOf(const CompiledModel &model) {
  return (0.3 * sin(arange(model.dimension()) + 1)).toVector();
}

double threadSeconds() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
}

/// The microseconds of each model's gradient. They take turns, and each keeps its best batch.
std::vector<double> timeInTurns(const std::vector<CompiledModel> &models) {
  constexpr int rounds = 15;
  constexpr double shortestBatch = 1e-3;
  std::vector<double> best(models.size(), INFINITY);
  std::vector<int> calls(models.size(), 1);
  for (int round = 0; round < rounds; ++round)
    for (size_t i = 0; i < models.size(); ++i) {
      const std::vector<double> point = pointOf(models[i]);
      std::vector<double> gradient(point.size());
      models[i].logDensity(point, gradient);
      for (;; calls[i] *= 2) {
        const double start = threadSeconds();
        for (int call = 0; call < calls[i]; ++call)
          models[i].logDensity(point, gradient);
        if (const double seconds = threadSeconds() - start; seconds >= shortestBatch) {
          best[i] = std::min(best[i], 1e6 * seconds / calls[i]);
          break;
        }
      }
    }
  return best;
}

void printForms(const Forms &own) {
  std::vector<CompiledModel> models;
  for (const auto &[name, form] : own.forms) {
    const std::vector<double> point = pointOf(models.emplace_back(compile(form, own.data)));
    if (!(std::abs(models.back().logDensity(point) / models[0].logDensity(point) - 1) < 1e-11))
      throw Error(ErrorKind::BadUsage, own.title + ": the form " + name + " has another density");
  }
  const std::vector<double> times = timeInTurns(models);
  const double least = std::ranges::min(times);
  std::vector<std::string> cells;
  for (size_t i = 0; i < times.size(); ++i)
    cells.push_back(own.forms[i].first + " " + showRatio(times[i] / least));
  fmt::print("| {} | {:.3g} | {} |\n", own.title, least, fmt::join(cells, "; "));
}

std::vector<CompiledModel> compileEach(const Sweep &sweep) {
  std::vector<CompiledModel> models;
  for (const int64_t size : sweep.sizes)
    models.push_back(compile(sweep.model, sweep.data(size)));
  return models;
}

double growthOfWork(const Sweep &sweep, size_t to) {
  return std::pow(static_cast<double>(sweep.sizes[to]) / static_cast<double>(sweep.sizes[to - 1]),
                  sweep.power);
}

/// From one size to the next, time should neither outgrow the work nor fall.
void printSizes(const Sweep &sweep) {
  const std::vector<double> times = timeInTurns(compileEach(sweep));
  std::vector<std::string> cells;
  std::vector<double> jumps;
  for (size_t i = 0; i < times.size(); ++i) {
    cells.push_back(fmt::format("{}: {:.1f}", sweep.sizes[i], times[i]));
    if (i > 0)
      jumps.push_back(
          std::max(times[i] / times[i - 1] / growthOfWork(sweep, i), times[i - 1] / times[i]));
  }
  const auto worst = std::ranges::max_element(jumps) - jumps.begin();
  fmt::print("| {} | {}, from {} to {} | {} |\n", sweep.title, showRatio(jumps[worst]),
             sweep.sizes[worst], sweep.sizes[worst + 1], fmt::join(cells, "; "));
}

void printGrowth(const Sweep &sweep) {
  const std::vector<CompiledModel> models = compileEach(sweep);
  const std::vector<double> times = timeInTurns(models);
  std::vector<std::string> sizes, timeCells, memoryCells;
  double before = 0;
  for (size_t i = 0; i < models.size(); ++i) {
    const double memory = detail::Profile::of(models[i].program(), models[i].data()).memory;
    auto beyondWork = [&](double growth) {
      return " (" + showRatio(growth / growthOfWork(sweep, i)) + ")";
    };
    sizes.push_back(std::to_string(sweep.sizes[i]));
    timeCells.push_back(
        fmt::format("{:.0f}{}", times[i], i ? beyondWork(times[i] / times[i - 1]) : ""));
    memoryCells.push_back(
        fmt::format("{:.0f}{}", memory / 1024, i ? beyondWork(memory / before) : ""));
    before = memory;
  }
  fmt::print("| {} | {} | {} | {} |\n", sweep.title, fmt::join(sizes, "; "),
             fmt::join(timeCells, "; "), fmt::join(memoryCells, "; "));
}

template <class Case>
void printTable(const char *head, const std::vector<Case> &cases, void (*printRow)(const Case &),
                const std::string &words) {
  fmt::print("{}\n", head);
  for (const Case &own : cases)
    if (own.title.find(words) != std::string::npos) {
      printRow(own);
      std::fflush(stdout);
    }
}

} // namespace

int main(int argc, char **argv) {
  const std::string table = argc == 2 || argc == 3 ? argv[1] : "", words = argc == 3 ? argv[2] : "";
  setRngSeed(1);
  setRemarkHandler([](const Remark &remark) { fmt::print(stderr, "remark: {}\n", remark.str()); });
  try {
    if (table == "forms") {
      printTable("| Model | Fastest, µs | Each form, as a multiple of that |\n| --- | ---: | --- |",
                 equivalentForms(), printForms, words);
    } else if (table == "sizes") {
      printTable("| Model, size | Largest jump | µs at each size |\n| --- | --- | --- |",
                 smallSteps(), printSizes, words);
    } else if (table == "growth") {
      printTable("| Model, size | Sizes | µs (growth over that of the size) | KiB (likewise) |\n"
                 "| --- | --- | --- | --- |",
                 largeSteps(), printGrowth, words);
    } else {
      fmt::print(stderr, "usage: ppl-bench-cliffs forms|sizes|growth [WORDS]\n");
      return 2;
    }
  } catch (const Error &error) {
    fmt::print(stderr, "ppl-bench-cliffs: error: {}\n", error.what());
    return 1;
  }
}
