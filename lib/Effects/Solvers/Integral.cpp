// An integral is a differential equation, after the substitution of Takahasi and Mori (1974). That
// takes any range to the whole line, on which the integrand then falls doubly exponentially.

#include "Effects/ControlFlow/Computing.h"
#include "Effects/Solvers/Odeint.h"
#include "Tensor/Graph/Batching.h"
#include "Tensor/Regions/Body.h"
#include "ppl/Tensor/Grad.h"
#include "ppl/Tensor/Operations.h"

#include <numbers>

namespace ppl {

using namespace detail;

namespace {

/// The substitution comes within 1e-61 of a finite bound here, and passes 1e30.
constexpr double reach = 4.5;
/// Beyond this, a value that is not finite is taken for an overflow in a tail that counts nothing.
constexpr double farOut = 2;
/// The points at which the size of the integrand is judged. No step passes over one, so that a peak
/// of which any has seen a trace is found.
constexpr int64_t samples = 37;

class Substitution {
public:
  Substitution(const Tensor &lower, const Tensor &upper)
      : low_(minimum(lower, upper)), high_(maximum(lower, upper)), hasLow_(isFinite(low_)),
        hasHigh_(isFinite(high_)), from_(where(hasLow_, low_, 0.0)),
        to_(where(hasHigh_, high_, 0.0)) {}

  /// The integrand at u, or at -u.
  Tensor at(const std::function<Tensor(const Tensor &)> &function, const Tensor &u,
            bool isMirrored) const {
    const Tensor rising = exp(u), falling = 1.0 / rising;
    const Tensor rate = std::numbers::pi / 4 * (rising + falling);
    const Tensor far = exp(std::numbers::pi / 4 * (rising - falling)), near = 1.0 / far;
    // The share of a finite range that lies between the point and the nearer bound.
    const Tensor share = 1.0 / (1.0 + square(far)), width = to_ - from_;
    const Tensor &distance = isMirrored ? near : far;
    const Tensor isBounded = hasLow_ && hasHigh_, isFree = !hasLow_ && !hasHigh_;
    const Tensor x = where(isBounded, isMirrored ? from_ + width * share : to_ - width * share,
                           where(isFree, (isMirrored ? -0.5 : 0.5) * (far - near),
                                 where(hasLow_, from_ + distance, to_ - distance)));
    const Tensor slope = rate * where(isBounded, 2.0 * width * share * (1.0 - share),
                                      where(isFree, 0.5 * (far + near), distance));
    const Tensor value = function(x) * slope;
    return where(isFinite(value) || (u < farOut && x > low_ && x < high_), value, 0.0);
  }

private:
  Tensor low_, high_, hasLow_, hasHigh_, from_, to_;
};

} // namespace

template <>
Tensor integrate(const std::function<Tensor(const Tensor &)> &function, const Tensor &lower,
                 const Tensor &upper, const IntegralOptions &options,
                 std::source_location location) {
  const LocationScope scope(location);
  const Substitution substitution(cast(lower, DType::Real), cast(upper, DType::Real));
  const Tensor grid = reach / (samples - 1) * arange(samples);
  Tensor sizes;
  {
    const Computing computing("integrate", true);
    const Tensor u = makeStepValue(DType::Real, {});
    Batcher sampled({samples});
    sampled.replace(u, grid);
    sizes = detach(sampled.expanded(abs(substitution.at(function, u, false)) +
                                    abs(substitution.at(function, u, true))));
  }
  const Tensor size = reach * mean(sizes, {0});
  // Both halves at once, from the middle outwards, so that the sum soon has its size.
  const OdeSlope slope = [&](const Tensor &u, const std::vector<Tensor> &) {
    return std::vector{substitution.at(function, u, false) + substitution.at(function, u, true)};
  };
  const OdeOptions settings{.absoluteTolerance = 0.01 * options.tolerance * size + 1e-300,
                            .events = {.time = grid},
                            .maxSteps = options.maxSteps,
                            .tolerance = options.tolerance};
  const Tensor total =
      solveOde("integrate", slope, {0.0}, tensor({reach}), settings, Fault::NoIntegral)[0][0];
  const Tensor diesAway = sizes[samples - 1] <= std::sqrt(options.tolerance) * size;
  return where(upper < lower, -total, total) +
         zeroUnlessFaulty(Fault::NoIntegral, diesAway && !isNan(lower) && !isNan(upper));
}

} // namespace ppl
