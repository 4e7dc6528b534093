// Regression on a Gaussian process. This climbs the compiled gradient to the most probable length
// scale, amplitude and noise, and then predicts the curve at a few points.

#include <ppl/ppl.h>

#include <cstdio>
#include <iostream>

using namespace ppl;

/// The covariance of the curve between each point of a and each point of b.
Tensor kernel(const Tensor &a, const Tensor &b, const Tensor &length, const Tensor &amplitude) {
  return square(amplitude) * exp(-0.5 * square((unsqueeze(a, -1) - b) / length));
}

void regression(const Data &data) {
  Tensor length = sample("length", InverseGamma(5, 5));
  Tensor amplitude = sample("amplitude", HalfNormal(2));
  Tensor noise = sample("noise", HalfNormal(1));
  Tensor x = data["x"];
  Tensor matrix = kernel(x, x, length, amplitude) + square(noise) * eye(x.size(0));
  observe("y", MultivariateNormal(0, covariance(matrix)), data["y"]);
}

/// The mean and the standard deviation of the curve at some points.
std::pair<Tensor, Tensor> predictCurve(const Data &fit, const Data &data, const Tensor &points) {
  Tensor x = data["x"], length = fit["length"], amplitude = fit["amplitude"];
  Tensor lower = cholesky(kernel(x, x, length, amplitude) + square(fit["noise"]) * eye(x.size(0)));
  Tensor cross = kernel(x, points, length, amplitude);
  return {matmul(choleskySolve(lower, data["y"]), cross),
          sqrt(square(amplitude) - sum(square(solveTriangular(lower, cross)), 0))};
}

int main() try {
  // A sine, with a jitter that stands for noise.
  Tensor x = 0.1 * arange(100);
  Data data{{"x", x}, {"y", sin(x) + 0.3 * sin(square(arange(100)))}};

  CompiledModel compiled = compile(regression, data, {.jacobian = false});
  std::vector<double> q(compiled.dimension()), gradient(q.size());
  for (int step = 0; step < 2000; ++step) {
    compiled.logDensity(q, gradient);
    for (size_t i = 0; i < q.size(); ++i)
      q[i] += 0.004 * gradient[i];
  }
  Data fit = compiled.constrain(q);
  std::printf("length %.2f, amplitude %.2f, noise %.2f\n", fit["length"].item(),
              fit["amplitude"].item(), fit["noise"].item());

  Tensor points = tensor({1.5, 5, 11, 14});
  auto [centre, spread] = predictCurve(fit, data, points);
  for (int i = 0; i < points.size(0); ++i)
    std::printf("f(%4.1f) = %5.2f ± %.2f\n", points[i].item(), centre[i].item(), spread[i].item());
} catch (const Error &error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
