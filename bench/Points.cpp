// ppl-bench-points MODEL DATA.json prints points at which to time a model, as JSON, and the answers
// that the plainest compilation gives there.

#include "Models.h"

#include <fmt/format.h>
#include <ppl/ppl.h>

#include <cmath>
#include <iostream>

using namespace ppl;

/// A point near the typical set, where a sampler spends its time.
static std::vector<double> typicalPoint(const CompiledModel &model) {
  // From far outside its priors, a model may be invalid, or leave so short a warm-up stuck.
  const Draws draws = nuts(model, {.chains = 1,
                                   .draws = 1,
                                   .init = {.from = Start::Median},
                                   .maxTreeDepth = 4,
                                   .seed = 1,
                                   .warmup = 60});
  return model.unconstrain(draws.draw(0));
}

/// A random point within the radius, or nearer if the density is not finite there.
static std::vector<double> pointNear(const CompiledModel &model, const std::vector<double> &centre,
                                     double radius) {
  std::vector<double> point = centre, gradient(centre.size());
  for (double &coordinate : point)
    coordinate += Uniform(-radius, radius).sample().item<double>();
  const bool isValid = std::isfinite(model.logDensity(point, gradient));
  return isValid || radius < 1e-3 ? point : pointNear(model, centre, radius / 2);
}

static std::string describe(const CompiledModel &plain, const std::vector<double> &point) {
  std::vector<double> gradient(point.size());
  double logDensity = plain.logDensity(point, gradient);
  return fmt::format(R"({{"unconstrained": {}, "log_density": {:.17g}, "gradient": {}}})",
                     plain.layout().unpack(point).toJson(), logDensity,
                     plain.layout().unpack(gradient).toJson());
}

static std::vector<std::string> describePoints(bench::ModelFunction model, const Data &data) {
  const std::vector<double> centre = typicalPoint(compile(model, data));
  const CompiledModel plain = compile(model, data, {.fuse = false, .vectorWidth = 1});
  std::vector<std::string> points;
  setRngSeed(1);
  // Further out than this, Stan's hmm_marginal underflows.
  for (double radius : {0.02, 0.25, 0.5})
    points.push_back(describe(plain, pointNear(plain, centre, radius)));
  return points;
}

int main(int argc, char **argv) {
  if (argc != 3 || !bench::models().contains(argv[1])) {
    std::cerr << "usage: ppl-bench-points MODEL DATA.json, with a MODEL of ppl-bench\n";
    return 2;
  }
  try {
    std::vector<std::string> points =
        describePoints(bench::models().at(argv[1]), Data::load(argv[2]));
    std::cout << fmt::format(R"({{"points": [{}]}})", fmt::join(points, ", ")) << '\n';
  } catch (const Error &error) {
    std::cerr << "ppl-bench-points: error: " << error.what() << '\n';
    return 1;
  }
}
