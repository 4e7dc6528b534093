#include "Inference/Modes/Curvature.h"
#include "Inference/Options.h"
#include "Inference/Start.h"
#include "Inference/SummedOutDraws.h"
#include "Tensor/Graph/Node.h"
#include "Tensor/Random/Streams.h"
#include "ppl/Inference/Optimize.h"
#include "ppl/Tensor/Operations.h"

#include <cmath>
#include <numbers>

namespace ppl {
namespace {

using namespace detail;

constexpr size_t mostCoordinates = 10000;
/// A coordinate whose share of curvature of its own is less than this cannot be told, by
/// differences, from one that the others determine.
constexpr double leastPivot = 1e-8;

/// The rows of the Hessian, from the density's own products with it. There are none if it has no
/// such products, or if one is not finite.
std::vector<double> exactHessian(const Density &density, const std::vector<double> &mode) {
  const size_t size = mode.size();
  std::vector<double> axis(size), rows(size * size);
  try {
    for (size_t i = 0; i < size; ++i) {
      axis[i] = 1;
      density.hessianProduct(mode, axis, std::span(rows).subspan(i * size, size));
      axis[i] = 0;
    }
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::Unsupported && error.kind() != ErrorKind::TooLarge)
      throw;
    return {};
  }
  if (!allFinite(rows))
    return {};
  return rows;
}

/// The same, by central differences of the gradient.
std::vector<double> differencedHessian(const Density &density, const std::vector<double> &mode) {
  const size_t size = mode.size();
  std::vector<double> q = mode, gradient(size), rows(size * size);
  for (size_t i = 0; i < size; ++i) {
    auto slopeAt = [&](double distance) {
      q[i] = mode[i] + distance;
      if (!std::isfinite(density.logDensity(q, gradient)))
        std::ranges::fill(gradient, NAN);
      return gradient[i];
    };
    const double magnitude = std::abs(mode[i]);
    const double step =
        std::max(measureCurvature(slopeAt, magnitude).step / 100, 1e-13 * magnitude);
    const double width = (mode[i] + step) - (mode[i] - step);
    for (double side : {-1.0, 1.0}) {
      slopeAt(side * step);
      for (size_t j = 0; j < size; ++j)
        rows[i * size + j] += side * gradient[j] / width;
    }
    q[i] = mode[i];
  }
  return rows;
}

Tensor precisionAt(const Density &density, const std::vector<double> &mode) {
  std::vector<double> rows = exactHessian(density, mode);
  if (rows.empty())
    rows = differencedHessian(density, mode);
  const Tensor matrix = tensor(rows, {mode.size(), mode.size()});
  return (matrix + transpose(matrix)) / -2;
}

bool clearlyDefinite(const Tensor &matrix, const Tensor &factor) {
  const Tensor pivots = diagonal(factor);
  return std::ranges::all_of((pivots * pivots / diagonal(matrix)).toVector(),
                             [](double share) { return share > leastPivot; });
}

/// Names the first coordinate that spoils the matrix, and the first site that moves with it.
[[noreturn]] void rejectHessian(const Density &density, const std::vector<double> &mode,
                                const Tensor &precision) {
  size_t good = 0;
  for (size_t bad = mode.size(); bad - good > 1;) {
    const size_t middle = (good + bad) / 2;
    const Tensor corner = slice(slice(precision, 0, 0, middle), 1, 0, middle);
    (clearlyDefinite(corner, cholesky(corner)) ? good : bad) = middle;
  }
  Error error(
      ErrorKind::BadParameter,
      fmt::format("the Hessian at the mode is not negative definite, so there is no Laplace "
                  "approximation: the density does not curve down along coordinate {}, alone "
                  "or with those before it. Give the site a more informative prior, or "
                  "sample instead",
                  good));
  std::vector<double> moved = mode;
  moved[good] += 1e-3 * std::max(std::abs(mode[good]), 1.0);
  const Data both = density.constrainRows(stack({tensor(mode), tensor(moved)}));
  for (const std::string &site : both.keys())
    if (!sameValue(both.given(site)[0], both.given(site)[1]))
      error.atSite(site);
  throw error;
}

/// The likeliest slip is the mode of the same model without its Jacobian.
void requireModeOf(const Density &density, const Optimum &mode) {
  std::vector<double> gradient(density.dimension());
  const double value = density.logDensity(mode.point, gradient);
  const double slope = std::sqrt(sum(tensor(gradient) * tensor(gradient)).item());
  if (!(std::abs(value - mode.logDensity) <= 1e-9 * std::max(std::abs(value), 1.0)) ||
      !(slope <= 2 * mode.gradientNorm + 1e-6))
    throw Error(
        ErrorKind::BadUsage,
        "the mode is that of another density; give optimize and laplace one model, with the "
        "same data and with the Jacobian");
}

} // namespace

LaplaceApproximation laplace(const Density &density, const Optimum &mode,
                             const LaplaceOptions &options) {
  const size_t size = density.dimension();
  requireOption(options.draws >= 0, "draws", options.draws, "0 or more");
  requireJacobian(density, "a Laplace approximation");
  if (!mode.converged())
    throw Error(ErrorKind::BadUsage,
                "a Laplace approximation needs a mode, but the search has " + mode.message());
  if (mode.point.size() != size || size == 0)
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("the mode has {} coordinates, but the density has {}",
                            mode.point.size(), size));
  if (size > mostCoordinates)
    throw Error(ErrorKind::TooLarge,
                fmt::format("a Laplace approximation takes at most {} coordinates, but the density "
                            "has {}; use a low-rank guide instead",
                            mostCoordinates, size));
  requireModeOf(density, mode);

  const Tensor precision = precisionAt(density, mode.point);
  const Tensor factor = cholesky(precision);
  if (!clearlyDefinite(precision, factor))
    rejectHessian(density, mode.point, precision);

  const Tensor root = solveTriangular(factor, eye(size));
  LaplaceApproximation result{.covariance = matmul(transpose(root), root),
                              .logEvidence =
                                  mode.logDensity - sum(log(diagonal(factor))).item() +
                                  static_cast<double>(size) * std::log(2 * std::numbers::pi) / 2,
                              .mean = tensor(mode.point)};
  if (options.draws > 0) {
    Philox random(seedFor(Purpose::Laplace, options.seed));
    const Tensor noise =
        makeConstant(DType::Real, {int64_t{options.draws}, size}, [&](Element *out) {
          std::generate_n(out, options.draws * size, [&] { return Element{random.normal()}; });
        });
    result.draws = independentDraws(density, result.mean + matmul(noise, root), random);
  }
  return result;
}

} // namespace ppl
