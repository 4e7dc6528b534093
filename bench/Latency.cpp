// ppl-bench-latency [MODEL.json...] times a cold and a cached compile of each model on the file of
// its name, a bind to another number of rows, and how costs grow with the rows. Times are the
// processor's, and every figure comes from a process of its own.

#include "Models.h"
#include "ppl/ppl.h"

#include <fmt/core.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <ctime>
#include <fstream>
#include <random>

using namespace ppl;
namespace fs = std::filesystem;

namespace {

/// The fewest milliseconds that some calls take.
double fastest(int calls, const std::function<void()> &action) {
  double best = INFINITY;
  for (int call = 0; call < calls; ++call) {
    std::clock_t start = std::clock();
    action();
    best = std::min(best, 1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return best;
}

void inOwnProcess(const std::function<void()> &action) {
  std::fflush(stdout);
  pid_t child = fork();
  if (child == 0) {
    try {
      action();
    } catch (const std::exception &error) {
      fmt::print(stderr, "ppl-bench-latency: error: {}\n", error.what());
      std::exit(1);
    }
    std::exit(0);
  }
  if (int status = 0; child < 0 || waitpid(child, &status, 0) < 0 || status != 0)
    throw Error(ErrorKind::BadUsage, "a measurement has failed");
}

std::string describe(const CompileReport &report) {
  constexpr std::array origins = {"compiled", "loaded", "shared"};
  return fmt::format("{}; wall: trace {:.1f}, passes {:.1f}, code {:.1f}, bind {:.1f}",
                     origins.at(static_cast<size_t>(report.code)), 1e3 * report.traceSeconds,
                     1e3 * report.passSeconds, 1e3 * report.codeSeconds, 1e3 * report.bindSeconds);
}

void timeCompile(const fs::path &file, const fs::path &cache) {
  Data data = Data::load(file);
  CompileReport report;
  double time = fastest(1, [&] {
    report = compile(bench::models().at(file.stem()), data, {.cacheFolder = cache}).report();
  });
  fmt::print("{:<16}{:8.1f} ms  ({})\n", file.stem().string(), time, describe(report));
}

/// Writes reals in NumPy's format.
void writeArray(const fs::path &path, const std::string &shape, int64_t count,
                const std::function<double()> &next) {
  std::string header = "{'descr': '<f8', 'fortran_order': False, 'shape': (" + shape + ")}\n";
  std::ofstream file(path, std::ios::binary);
  file << "\x93NUMPY\x01" << '\0' << static_cast<char>(header.size()) << '\0' << header;
  for (int64_t i = 0; i < count; ++i) {
    double number = next();
    file.write(reinterpret_cast<const char *>(&number), sizeof(number));
  }
}

/// Random data of a logistic regression, by way of files in a folder.
Data regressionData(int64_t rows, int64_t columns, const fs::path &folder) {
  std::mt19937_64 random(rows);
  std::uniform_real_distribution<double> uniform(-1, 1);
  writeArray(folder / "X.npy", fmt::format("{}, {}", rows, columns), rows * columns,
             [&] { return uniform(random); });
  writeArray(folder / "y.npy", fmt::format("{},", rows), rows, [&] { return uniform(random) > 0; });
  return Data{{"K", columns}, {"N", rows}}
      .merge(Data::load(folder / "X.npy"))
      .merge(Data::load(folder / "y.npy"));
}

void timeRebind(const fs::path &folder) {
  CompiledModel compiled =
      compile(bench::models().at("wells"), regressionData(3020, 5, folder), {.cacheFolder = ""});
  for (int64_t rows : {3021, 2000, 5000}) {
    Data data = regressionData(rows, 5, folder);
    CompileReport report;
    double time = fastest(1, [&] { report = compiled.bind(data).report(); });
    fmt::print("wells, bound to {} rows: {:.1f} ms  ({})\n", rows, time, describe(report));
  }
}

void timeGrowth(int64_t rows, const fs::path &folder) {
  constexpr int64_t columns = 32;
  Data data = regressionData(rows, columns, folder);
  CompiledModel compiled = compile(bench::models().at("logistic_large"), data, {.cacheFolder = ""});
  std::vector<double> q(compiled.dimension(), 0.1), slope(q.size());
  double gradient = fastest(20, [&] { compiled.logDensity(q, slope); });
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  double bind = fastest(3, [&] { static_cast<void>(compiled.bind(data)); });
  fmt::print("logistic_large, {} rows: gradient {:.2f} ms, bind {:.1f} ms, data {:.0f} MB, "
             "peak {:.0f} MB\n",
             rows, gradient, bind, static_cast<double>(rows * (columns + 1) * 8) / 1e6,
             static_cast<double>(usage.ru_maxrss) * 1024 / 1e6);
}

} // namespace

int main(int argc, char **argv) {
  std::string name = fs::temp_directory_path() / "ppl-bench-latency-XXXXXX";
  if (!mkdtemp(name.data())) {
    fmt::print(stderr, "ppl-bench-latency: error: cannot make the folder {}\n", name);
    return 1;
  }
  const fs::path folder = name;
  int status = 0;
  try {
    for (fs::path file : std::span(argv + 1, argc - 1)) {
      if (!bench::models().contains(file.stem()))
        throw Error(ErrorKind::BadUsage, file.string() + " is not named after a model");
      for (int run = 0; run < 2; ++run)
        inOwnProcess([&] { timeCompile(file, folder / file.stem()); });
    }
    inOwnProcess([&] { timeRebind(folder); });
    for (int64_t rows : {20'000, 200'000, 2'000'000})
      inOwnProcess([&] { timeGrowth(rows, folder); });
  } catch (const Error &error) {
    fmt::print(stderr, "ppl-bench-latency: error: {}\n", error.what());
    status = 1;
  }
  fs::remove_all(folder);
  return status;
}
