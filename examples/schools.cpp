// The eight schools of Rubin (1981): each estimated the effect y of coaching on test scores, with
// a standard error sigma. This draws from the posterior, and prints its summary.
//
// Usage: schools [DATA.json], by default examples/schools.json

#include <ppl/ppl.h>

#include <iostream>

using namespace ppl;

void schools(const Data &data) {
  Tensor mu = sample("mu", Normal(0, 5));
  Tensor tau = sample("tau", HalfCauchy(5));
  auto scope = with(plate("school", data["sigma"].size(0)));
  Tensor theta = sample("theta", Normal(mu, tau));
  sample("y", Normal(theta, data["sigma"]));
}

int main(int argc, char **argv) try {
  Data data = Data::load(argc > 1 ? argv[1] : "examples/schools.json");
  auto model = condition(schools, {{"y", data["y"]}});

  CompiledModel compiled = compile(model, data);
  Draws draws = nuts(compiled, {.chains = 4, .seed = 1});
  std::cout << summary(draws);
} catch (const Error &error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
