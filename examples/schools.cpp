// The eight schools of Rubin (1981): each estimated the effect y of coaching on test scores, with
// a standard error sigma. This prints the model's IR, then its log density and gradient at a point.
//
// Usage: schools [DATA.json], by default examples/schools.json

#include <ppl/ppl.h>

#include <iomanip>
#include <iostream>

using namespace ppl;

void schools(const Data &data) {
  Tensor mu = sample("mu", Normal(0, 5));
  Tensor tau = sample("tau", HalfCauchy(5));
  auto scope = with(plate("school", data["sigma"].size(0)));
  Tensor z = sample("z", Normal(0, 1));
  Tensor theta = deterministic("theta", mu + tau * z);
  sample("y", Normal(theta, data["sigma"]));
}

int main(int argc, char **argv) try {
  Data data = Data::load(argc > 1 ? argv[1] : "examples/schools.json");
  auto model = condition(schools, {{"y", data["y"]}});
  std::cout << toMlir(model, data) << '\n';

  CompiledModel compiled = compile(model, data);
  const Layout &layout = compiled.layout();

  // The coordinates are unconstrained, so that of tau is its logarithm.
  Data point{{"mu", 4.0}, {"tau", 1.0}, {"z", 0.25 * arange(data["y"].size(0)) - 1}};
  std::vector<double> gradient(compiled.dimension());
  double logDensity = compiled.logDensity(layout.pack(point), gradient);

  std::cout << "point:       " << point.toJson() << '\n'
            << "log density: " << std::setprecision(17) << logDensity << '\n'
            << "gradient:    " << layout.unpack(gradient).toJson() << '\n';
} catch (const Error &error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
