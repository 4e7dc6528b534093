#include "ppl/Inference/Optimize.h"

#include "Data/DataEntries.h"
#include "Inference/Modes/Curvature.h"
#include "Inference/Modes/NewtonStep.h"
#include "Inference/Options.h"
#include "Inference/Start.h"
#include "Model/FitFacts.h"
#include "Tensor/Random/Philox.h"
#include "ppl/Tensor/Operations.h"

#include <lbfgs.h>

#include <climits>
#include <cmath>
#include <numeric>

namespace ppl {
namespace {

using namespace detail;
using Eigen::VectorXd;

/// Rounds of L-BFGS. Each runs for as long as it gains, in coordinates scaled by the curvatures at
/// its start. Those also say whether the point is stationary, whatever the units of the sites. They
/// see only along the axes, so Newton's method has the last word on ridges and saddles.
class Search {
public:
  Search(const Density &density, const OptimizeOptions &options)
      : density_(density), options_(options), size_(density.dimension()), q_(size_),
        gradient_(size_), scale_(size_, 1.0) {
    q_ = findStart(density, options.init, options.seed);
    best_.logDensity = -HUGE_VAL;
    evaluate();
    // Whatever is wrong with the sites shows before the work.
    valuesAt(q_);
  }

  Optimum run() {
    best_.status = converge();
    best_.gradientNorm = std::accumulate(bestGradient_.begin(), bestGradient_.end(), 0.0,
                                         [](double a, double b) { return std::hypot(a, b); });
    best_.bestValues = valuesAt(best_.bestPoint);
    if (best_.converged() || best_.status == Optimum::Status::Stopped) {
      best_.point = best_.bestPoint;
      best_.values = best_.bestValues;
    } else {
      best_.point.assign(size_, NAN);
      for (const std::string &site : best_.bestValues.keys())
        DataEntries::edit(best_.values)
            .addUnreadable(site, fmt::format("there is no mode of '{}', since the search has {}. "
                                             "Optimum::bestValues has the point that it reached",
                                             site, best_.message()));
    }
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
  VectorXd slopesAt(const VectorXd &x);
  void moveAlong(const VectorXd &direction);
  void takeNewtonSteps();
  bool risesForEver();
  Data valuesAt(const std::vector<double> &point) const;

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
  /// The iteration at which the round ends, even if it still gains.
  int64_t roundEnd_ = 0;
  std::exception_ptr error_;
};

/// The log density at q_, or -inf if it or its gradient is not finite. Keeps the best point.
double Search::evaluate() {
  if (!allFinite(q_) || (stopped() && !best_.bestPoint.empty()))
    return -HUGE_VAL;
  const double value = density_.logDensity(q_, gradient_);
  ++best_.gradients;
  if (!std::isfinite(value) || !allFinite(gradient_))
    return -HUGE_VAL;
  if (value > best_.logDensity) {
    best_.logDensity = value;
    best_.bestPoint = q_;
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
  return ++idle_ > patience || best_.iterations >= roundEnd_;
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
  origin_ = best_.bestPoint;
  lastGain_ = best_.logDensity;
  idle_ = 0;
  // A build of the library for SSE needs the alignment and the padding that it gives its own
  // arrays.
  const std::unique_ptr<double[], void (*)(double *)> x(lbfgs_malloc(static_cast<int>(size_)),
                                                        lbfgs_free);
  if (!x)
    throw std::bad_alloc();
  std::fill_n(x.get(), size_, 0.0);
  const int status = lbfgs(
      static_cast<int>(size_), x.get(), nullptr,
      [](void *self, const double *at, double *gradient, int padded, double) {
        auto &search = *static_cast<Search *>(self);
        std::fill(gradient + search.size_, gradient + padded, 0.0);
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
  // The longer a search has taken, the finer a measurement it is worth.
  const size_t groups = std::min(size_, std::max<size_t>(500, 2 * best_.iterations));
  const std::vector<double> point = best_.bestPoint;
  const std::vector<double> gradient = bestGradient_;
  // Each moves uphill, and in a group by its own scale, so that the steepest does not hide the
  // rest.
  std::vector<double> move(size_), own(size_);
  for (size_t i = 0; i < size_; ++i)
    move[i] = std::copysign(groups < size_ ? scale_[i] : 1, gradient[i]);
  q_ = point;
  double gain = 0;
  for (size_t group = 0; group < groups && !stopped(); ++group) {
    auto slopeAt = [&](double distance) {
      for (size_t i = group; i < size_; i += groups)
        q_[i] = point[i] + distance * move[i];
      double slope = std::isfinite(evaluate()) ? 0 : NAN;
      for (size_t i = group; i < size_; i += groups) {
        slope += move[i] * gradient_[i];
        q_[i] = point[i];
      }
      return slope;
    };
    double slope = 0, magnitude = 0, members = 0;
    for (size_t i = group; i < size_; i += groups, ++members) {
      slope += move[i] * gradient[i];
      magnitude = std::max(magnitude, std::abs(point[i] / move[i]));
    }
    const auto [curvature, step] = measureCurvature(slopeAt, magnitude);
    if (curvature > 0)
      gain += slope * slope / (2 * curvature);
    else if (!((slope - curvature * step / 2) * step <= options_.tolerance))
      gain = HUGE_VAL;

    // The change of its own slope tells each member's share of the curvature.
    if (members > 1 && curvature > 0)
      for (double side : {-1.0, 1.0}) {
        slopeAt(side * step);
        for (size_t i = group; i < size_; i += groups)
          own[i] -= side * move[i] * gradient_[i] / (2 * step);
      }
    for (size_t i = group; i < size_; i += groups) {
      const double share = own[i] > 0 ? std::max(own[i], 1e-12 * curvature) : curvature / members;
      scale_[i] = curvature > 0 ? std::abs(move[i]) / std::sqrt(share) : 1;
      if (!std::isnormal(scale_[i]))
        scale_[i] = 1;
    }
  }
  return gain;
}

Data Search::valuesAt(const std::vector<double> &point) const {
  const Data rows = density_.constrainRows(tensor(point, {1, size_}));
  Data values;
  for (const std::string &site : rows.keys())
    values.set(site, select(rows.given(site), 0, 0));
  return values;
}

/// The gradient in the scaled coordinates round origin_, or NaN.
VectorXd Search::slopesAt(const VectorXd &x) {
  VectorXd downhill(x.size());
  if (!std::isfinite(objective(x.data(), downhill.data())))
    downhill.fill(NAN);
  return -downhill;
}

/// Tries steps of many lengths from origin_, forwards and backwards. evaluate() keeps the best.
void Search::moveAlong(const VectorXd &direction) {
  for (int power = -8; direction.size() > 0 && power <= 8; ++power)
    for (double sign : {-1.0, 1.0})
      slopesAt(sign * std::ldexp(1.0, 2 * power) * direction.normalized());
}

void Search::takeNewtonSteps() {
  constexpr int mostSteps = 4;
  constexpr double deviations = 1e-3;
  auto times = [&](const VectorXd &direction) -> VectorXd {
    const double step = deviations / direction.norm();
    return (slopesAt(-step * direction) - slopesAt(step * direction)) / (2 * step);
  };
  const VectorXd here = VectorXd::Zero(static_cast<Eigen::Index>(size_));
  for (int i = 0; i < mostSteps; ++i) {
    origin_ = best_.bestPoint;
    const double before = best_.logDensity;
    const VectorXd gradient = slopesAt(here);
    const NewtonStep newton = solveNewton(times, gradient);
    moveAlong(newton.upward);
    const VectorXd after = slopesAt(newton.step);
    // A large log density rounds away gains that its gradient still shows.
    const double value = evaluate();
    if (after.norm() < gradient.norm() / 2 && value >= best_.logDensity - 1e-14 * std::abs(value)) {
      best_.logDensity = value;
      best_.bestPoint = q_;
      bestGradient_ = gradient_;
    } else if (value < before) {
      moveAlong(newton.step);
      break;
    }
    if (!(gradient.dot(newton.step) > options_.tolerance))
      break;
  }
  // At a saddle the gradient is zero, and shows no way out.
  origin_ = best_.bestPoint;
  Philox random(options_.seed);
  moveAlong(solveNewton(times, here.unaryExpr([&](double) { return random.normal(); })).upward);
}

/// Whether the density only levels off, while some site goes to infinity: as a coefficient does
/// that has no prior, and separates the successes from the failures.
bool Search::risesForEver() {
  constexpr size_t mostAxes = 500;
  const Optimum top = best_;
  const std::vector<double> gradient = bestGradient_;
  // The density stays if those coordinates are doubled, but falls if they are zeroed.
  auto levelsOff = [&](std::span<const size_t> axes) {
    auto densityWith = [&](double factor) {
      q_ = top.bestPoint;
      for (size_t i : axes)
        q_[i] *= factor;
      return evaluate();
    };
    const double slack = allowance();
    if (densityWith(2) < top.logDensity - slack ||
        !(densityWith(0) < top.logDensity - std::max(100 * slack, 1e-3)))
      return false;
    // A mode on the boundary of a support lies at infinity too, but its site's value has a limit.
    densityWith(2);
    const Data near = valuesAt(top.bestPoint), far = valuesAt(q_);
    const FitRecord record = density_.record();
    const std::vector<std::string> &latents = FitFacts::of(record).latents;
    return std::ranges::any_of(near.keys(), [&](const std::string &site) {
      if (!latents.empty() && std::ranges::count(latents, site) == 0)
        return false;
      const Tensor a = cast(near.given(site), DType::Real), b = cast(far.given(site), DType::Real);
      return any(abs(b) > 1.5 * abs(a) && abs(a) > 0).item<bool>();
    });
  };
  std::vector<size_t> axes(size_);
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, std::greater(), [&](size_t i) { return scale_[i]; });
  bool found = levelsOff(axes);
  for (size_t i = 0; i < std::min(size_, mostAxes) && !found; ++i)
    found = levelsOff({&axes[i], 1});
  best_.logDensity = top.logDensity;
  best_.bestPoint = top.bestPoint;
  bestGradient_ = gradient;
  return found;
}

Optimum::Status Search::converge() {
  using enum Optimum::Status;
  // A search that breaks down this often is creeping along an edge or into a funnel.
  constexpr int mostRounds = 100;
  for (int round = 0; round < mostRounds; ++round) {
    const double before = best_.logDensity;
    auto gained = [&] { return round == 0 || best_.logDensity - before > allowance(); };
    // A round that creeps for long has the wrong scales.
    roundEnd_ =
        std::min<int64_t>(options_.maxIterations, best_.iterations + int64_t{300} * (round + 1));
    climb();
    const double gain = rescale();
    if (!gained())
      takeNewtonSteps();
    if (stopped())
      return Stopped;
    if (!gained())
      return gain <= allowance() && !risesForEver() ? Converged : Stalled;
    if (best_.iterations >= options_.maxIterations)
      return IterationLimit;
  }
  return Stalled;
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
        "not converged: after {} iterations the search has stalled, where the gradient's norm is "
        "{:.3g}. The density may have an edge or a kink here, or no maximum, as when a "
        "hierarchical "
        "scale shrinks to 0 or a site has no proper prior. Try another start or a non-centred "
        "model, or sample instead",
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
