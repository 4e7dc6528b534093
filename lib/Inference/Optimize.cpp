#include "ppl/Inference/Optimize.h"

#include "Inference/Curvature.h"
#include "Inference/Options.h"
#include "Inference/Start.h"
#include "ppl/Tensor/Shaping.h"

#include <lbfgs.h>

#include <climits>
#include <cmath>
#include <numeric>

namespace ppl {
namespace {

using namespace detail;

/// Rounds of L-BFGS. Each runs until it gains no more, in coordinates scaled by the curvatures at
/// its start. Those also say whether the point is stationary, whatever the units of the sites.
class Search {
public:
  Search(const Density &density, const OptimizeOptions &options)
      : density_(density), options_(options), size_(density.dimension()), q_(size_),
        gradient_(size_), scale_(size_, 1.0) {
    q_ = findStart(density, options.init, options.seed);
    best_.logDensity = -HUGE_VAL;
    evaluate();
  }

  Optimum run() {
    best_.status = converge();
    best_.gradientNorm = std::accumulate(bestGradient_.begin(), bestGradient_.end(), 0.0,
                                         [](double a, double b) { return std::hypot(a, b); });
    const Data rows = density_.constrainRows(tensor(best_.point, {1, size_}));
    for (const std::string &site : rows.keys())
      best_.values.set(site, select(rows.given(site), 0, 0));
    return best_;
  }

private:
  bool stopped() const { return options_.stopToken.stop_requested(); }
  double allowance() const {
    return options_.tolerance * std::max(std::abs(best_.logDensity), 1.0);
  }
  Optimum::Status converge();
  double evaluate();
  void climb();
  double objective(const double *x, double *gradient);
  bool finishIteration();
  double rescale();

  /// No exception may cross the C library, so one waits in error_ while its caller unwinds.
  template <class Result, class Body>
  Result shielded(Result onError, const Body &body) {
    try {
      return error_ ? onError : body();
    } catch (...) {
      error_ = std::current_exception();
      return onError;
    }
  }

  const Density &density_;
  const OptimizeOptions &options_;
  size_t size_;
  std::vector<double> q_, gradient_, scale_, origin_, bestGradient_;
  Optimum best_;
  /// The log density at the last iteration that gained much, and the iterations since.
  double lastGain_ = 0;
  int idle_ = 0;
  std::exception_ptr error_;
};

/// The log density at q_, or -inf if it or its gradient is not finite. Keeps the best point.
double Search::evaluate() {
  if (!allFinite(q_) || (stopped() && !best_.point.empty()))
    return -HUGE_VAL;
  const double value = density_.logDensity(q_, gradient_);
  ++best_.gradients;
  if (!std::isfinite(value) || !allFinite(gradient_))
    return -HUGE_VAL;
  if (value > best_.logDensity) {
    best_.logDensity = value;
    best_.point = q_;
    bestGradient_ = gradient_;
  }
  return value;
}

double Search::objective(const double *x, double *gradient) {
  for (size_t i = 0; i < size_; ++i)
    q_[i] = origin_[i] + scale_[i] * x[i];
  const double value = evaluate();
  for (size_t i = 0; i < size_; ++i)
    gradient[i] = std::isfinite(value) ? -scale_[i] * gradient_[i] : 0;
  return -value;
}

/// Returns whether the round is over.
bool Search::finishIteration() {
  constexpr int patience = 20;
  ++best_.iterations;
  if (options_.progress)
    options_.progress(
        {.done = best_.iterations, .total = options_.maxIterations, .value = best_.logDensity});
  if (best_.logDensity - lastGain_ > allowance() / 100) {
    lastGain_ = best_.logDensity;
    idle_ = 0;
  }
  return ++idle_ > patience || best_.iterations >= options_.maxIterations;
}

void Search::climb() {
  lbfgs_parameter_t parameters;
  lbfgs_parameter_init(&parameters);
  parameters.m = 20;
  parameters.epsilon = 0;
  // This line search only compares values, so it backs out of a region where they are infinite.
  parameters.linesearch = LBFGS_LINESEARCH_BACKTRACKING_WOLFE;
  parameters.max_linesearch = 100;
  parameters.min_step = 1e-300;
  parameters.max_step = 1e300;
  origin_ = best_.point;
  lastGain_ = best_.logDensity;
  idle_ = 0;
  std::vector<double> x(size_);
  const int status = lbfgs(
      static_cast<int>(size_), x.data(), nullptr,
      [](void *self, const double *at, double *gradient, int, double) {
        auto &search = *static_cast<Search *>(self);
        return search.shielded(HUGE_VAL, [&] { return search.objective(at, gradient); });
      },
      [](void *self, const double *, const double *, double, double, double, double, int, int,
         int) -> int {
        auto &search = *static_cast<Search *>(self);
        return search.shielded(true, [&] { return search.finishIteration(); });
      },
      this, &parameters);
  if (error_)
    std::rethrow_exception(error_);
  if (status == LBFGSERR_OUTOFMEMORY)
    throw std::bad_alloc();
}

/// Fits scale_ to the curvatures at the best point, and returns what Newton steps along the axes
/// would gain. In a large model several coordinates share a measurement.
double Search::rescale() {
  const size_t groups = std::min<size_t>(size_, 500);
  const std::vector<double> point = best_.point;
  const std::vector<double> gradient = bestGradient_;
  q_ = point;
  double gain = 0;
  for (size_t group = 0; group < groups && !stopped(); ++group) {
    auto uphill = [&](size_t i) { return std::copysign(1.0, gradient[i]); };
    auto slopeAt = [&](double distance) {
      for (size_t i = group; i < size_; i += groups)
        q_[i] = point[i] + distance * uphill(i);
      double slope = std::isfinite(evaluate()) ? 0 : NAN;
      for (size_t i = group; i < size_; i += groups) {
        slope += uphill(i) * gradient_[i];
        q_[i] = point[i];
      }
      return slope;
    };
    double slope = 0, magnitude = 0, members = 0;
    for (size_t i = group; i < size_; i += groups, ++members) {
      slope += std::abs(gradient[i]);
      magnitude = std::max(magnitude, std::abs(point[i]));
    }
    const auto [curvature, step] = measureCurvature(slopeAt, magnitude);
    if (curvature > 0)
      gain += slope * slope / (2 * curvature);
    else if (!((slope - curvature * step / 2) * step <= options_.tolerance))
      gain = HUGE_VAL;
    for (size_t i = group; i < size_; i += groups)
      scale_[i] = curvature > 0 ? std::sqrt(members / curvature) : 1;
  }
  return gain;
}

Optimum::Status Search::converge() {
  // A search that breaks down this often is creeping along an edge or into a funnel.
  constexpr int mostRounds = 20;
  for (int round = 0; round < mostRounds; ++round) {
    const double before = best_.logDensity;
    climb();
    const double gain = rescale();
    if (stopped())
      return Optimum::Status::Stopped;
    if (round > 0 && best_.logDensity - before <= allowance())
      return gain <= allowance() ? Optimum::Status::Converged : Optimum::Status::Stalled;
    if (best_.iterations >= options_.maxIterations)
      return Optimum::Status::IterationLimit;
  }
  return Optimum::Status::Stalled;
}

} // namespace

std::string Optimum::message() const {
  switch (status) {
  case Status::Converged:
    return fmt::format("converged after {} iterations", iterations);
  case Status::IterationLimit:
    return fmt::format("not converged at the limit of {} iterations; allow more, and check that "
                       "every site has a proper prior",
                       iterations);
  case Status::Stalled:
    return fmt::format(
        "not converged: after {} iterations the search has stalled, but the gradient's norm is "
        "{:.3g}. The "
        "density may have an edge or a kink here, or no maximum, as when a hierarchical scale "
        "shrinks to 0. Try another start or a non-centred model, or sample instead",
        iterations, gradientNorm);
  case Status::Stopped:
    break;
  }
  return fmt::format("not converged: stopped after {} iterations", iterations);
}

Optimum optimize(const Density &density, const OptimizeOptions &options) {
  requireOption(options.maxIterations >= 1, "maxIterations", options.maxIterations, "at least 1");
  requireOption(options.tolerance > 0 && options.tolerance < 1, "tolerance", options.tolerance,
                "above 0 and below 1");
  if (density.dimension() > INT_MAX)
    throw Error(ErrorKind::TooLarge, "L-BFGS takes fewer than 2^31 coordinates");
  return Search(density, options).run();
}

} // namespace ppl
