// A hidden Markov model, as a C++ loop and as a scan. See docs/hidden-markov-model.md.

#include <ppl/ppl.h>

#include <iostream>

using namespace ppl;

static void asLoop(const Data &data) {
  Tensor moves = sample("moves", Dirichlet(1 + 4 * eye(2)).toEvent());
  Tensor rates = sample("rates", Gamma(2 * ones(2), 0.5).withSupport(positiveOrdered));
  Tensor z = 0;
  for (int64_t t : markov(data["counts"].size(0))) {
    z = sample("z_" + std::to_string(t), Categorical(moves[z]));
    observe("count_" + std::to_string(t), Poisson(rates[z]), data["counts"][t]);
  }
}

static void asScan(const Data &data) {
  Tensor moves = sample("moves", Dirichlet(1 + 4 * eye(2)).toEvent());
  Tensor rates = sample("rates", Gamma(2 * ones(2), 0.5).withSupport(positiveOrdered));
  scan(data["counts"].size(0), 0, [&](const Tensor &before, const Tensor &t) {
    Tensor z = sample("z", Categorical(moves[before]));
    observe("count", Poisson(rates[z]), data["counts"][t]);
    return z;
  });
}

int main() try {
  Data data{{"counts", tensor({1, 0, 2, 1, 7, 9, 3, 8, 1, 0, 2, 1})}};
  CompiledModel loop = compile(configEnumerate(asLoop), data);
  CompiledModel scanned = compile(configEnumerate(asScan), data);
  std::vector<double> q = loop.unconstrain(
      {{"moves", tensor({{0.9, 0.1}, {0.2, 0.8}})}, {"rates", tensor({1.0, 7.0})}});
  std::cout << "log density: " << loop.logDensity(q) << " and " << scanned.logDensity(q) << '\n'
            << "smoothed z_6: " << loop.marginals(q)["z_6"] << '\n'
            << "Viterbi path: " << scanned.inferDiscrete(q, {.temperature = 0})["z"] << '\n';
} catch (const Error &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
