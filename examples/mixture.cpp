// A mixture of two normals, whose assignments are summed out. See docs/mixture.md.

#include <ppl/ppl.h>

#include <iostream>

using namespace ppl;

static void mixture(const Data &data) {
  Tensor weights = sample("weights", Dirichlet(ones(2)));
  Tensor mu = sample("mu", Normal(zeros(2), 10).withSupport(ordered));
  Tensor sigma = sample("sigma", HalfNormal(2));
  auto rows = with(plate("rows", data["y"].size(0)));
  Tensor z = sample("z", Categorical(weights), {.infer = {.enumerate = Enumerate::Parallel}});
  observe("y", Normal(mu[z], sigma), data["y"]);
}

int main() try {
  CompiledModel compiled = compile(mixture, {{"y", tensor({-2.1, -1.4, 0.1, 1.7, 2.2})}});
  std::vector<double> q = compiled.unconstrain(
      {{"weights", tensor({0.5, 0.5})}, {"mu", tensor({-2.0, 2.0})}, {"sigma", 1.0}});
  std::cout << "log density: " << compiled.logDensity(q) << '\n'
            << "P(z = 1): " << select(compiled.marginals(q)["z"], -1, 1) << '\n'
            << "likeliest z: " << compiled.inferDiscrete(q, {.temperature = 0})["z"] << '\n';
} catch (const Error &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
