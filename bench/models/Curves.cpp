// Regressions on a flexible function.

#include "Common.h"

namespace ppl::bench {

namespace {

/// Regression on a Gaussian process with a squared exponential kernel.
void gp(const Data &data) {
  Tensor rho = sample("rho", InverseGamma(5, 5));
  Tensor alpha = sample("alpha", HalfNormal(2));
  Tensor sigma = sample("sigma", HalfNormal(1));
  Tensor x = data["x"];
  Tensor c = square(alpha) * exp(-0.5 * square((unsqueeze(x, -1) - x) / rho)) +
             square(sigma) * eye(data["N"]);
  observe("y", MultivariateNormal(0, scaleTril(cholesky(c))), data["y"]);
}

/// A combination of the columns of the basis "B", whose weights take a random walk.
Tensor sampleSpline(const std::string &name, const Data &data) {
  Tensor start = sample("start_" + name, Normal(0, 2));
  Tensor tau = sample("tau_" + name, HalfNormal(1));
  Tensor z = sample("z_" + name, vectorOf(Normal(0, 1), data["K"]));
  return matmul(data["B"], start + tau * cumsum(z));
}

/// A curve and its noise, each a penalised cubic spline.
void spline(const Data &data) {
  Tensor loc = sampleSpline("loc", data);
  Tensor logScale = sampleSpline("scale", data);
  observeRows(Normal(loc, exp(logScale)), data);
}

/// Regression on a network with two hidden layers.
void neuralNet(const Data &data) {
  Tensor w1 = sample("w1", matrixOf(Normal(0, 1), data["K"], data["H"]));
  Tensor b1 = sample("b1", vectorOf(Normal(0, 1), data["H"]));
  Tensor w2 = sample("w2", matrixOf(Normal(0, 1), data["H"], data["H"]));
  Tensor b2 = sample("b2", vectorOf(Normal(0, 1), data["H"]));
  Tensor w3 = sample("w3", vectorOf(Normal(0, 1), data["H"]));
  Tensor b3 = sample("b3", Normal(0, 1));
  Tensor sigma = sample("sigma", HalfNormal(1));
  Tensor hidden = tanh(matmul(tanh(matmul(data["X"], w1) + b1), w2) + b2);
  observeRows(Normal(matmul(hidden, w3) + b3, sigma), data);
}

} // namespace

ModelTable curves() { return {{"gp", gp}, {"neural_net", neuralNet}, {"spline", spline}}; }

} // namespace ppl::bench
