// A user's program: compiles and fits a model, checks both against the closed form, and saves its
// IR.

#include <ppl/ppl.h>

#include <cmath>
#include <fstream>
#include <iostream>

using namespace ppl;

static void coin(const Data &data) {
  Tensor p = sample("p", Beta(2, 2));
  auto tosses = with(plate("toss", data["heads"].size(0)));
  observe("heads", Bernoulli(p), data["heads"]);
}

static bool agrees(const char *what, double actual, double expected, double tolerance = 1e-12) {
  std::cout << what << " is " << actual << ", and should be " << expected << '\n';
  return std::abs(actual - expected) < tolerance;
}

/// Whether the library's exceptions can be caught here by their type.
static bool reportsMissingKey() {
  try {
    compile(coin);
  } catch (const Error &error) {
    return error.kind() == ErrorKind::MissingKey;
  }
  return false;
}

int main() {
  Data data = {{"heads", tensor({1, 0, 1, 1})}};
  std::ofstream("coin.mlir") << toMlir(coin, data);

  std::vector<double> logOdds = {0.3}, gradient(1);
  CompiledModel compiled = compile(coin, data);
  double logDensity = compiled.logDensity(logOdds, gradient);
  Draws draws = nuts(compiled, {.seed = 1});

  // The prior 6 p (1 - p), three heads, one tail, and the Jacobian p (1 - p). The posterior is
  // Beta(5, 3).
  double p = 1 / (1 + std::exp(-logOdds[0]));
  double expected = std::log(6.0) + 5 * std::log(p) + 3 * std::log(1 - p);
  bool right = agrees("the log density", logDensity, expected) &&
               agrees("the gradient", gradient[0], 5 - 8 * p) &&
               agrees("the posterior mean", mean(draws["p"]).item(), 5.0 / 8, 0.02) &&
               reportsMissingKey();
  return right ? 0 : 1;
}
