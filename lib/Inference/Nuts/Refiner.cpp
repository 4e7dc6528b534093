#include "Inference/Nuts/Refiner.h"

#include <algorithm>
#include <cmath>

namespace ppl::detail {
namespace {

constexpr int mostHalvings = 8;

} // namespace

Refiner::Refiner(const Density &density, Geometry &geometry, size_t dimension)
    : density_(density), geometry_(geometry), dimension_(dimension), vectors_(12, dimension),
      start_{vectors_[0], vectors_[1], vectors_[2]}, end_{vectors_[3], vectors_[4], vectors_[5]},
      returned_{vectors_[6], vectors_[7], vectors_[8]}, ahead_(vectors_[9]), next_(vectors_[10]),
      zeros_(vectors_[11]) {}

/// Moves a state to next_, and prepares the step from there.
void Refiner::evaluate(State &state, const double *before, double kick, double step) {
  std::swap(state.position, next_);
  state.logDensity =
      density_.logDensity({state.position, dimension_}, {state.gradient, dimension_});
  state.energy = geometry_.leap({state.position, state.gradient, before, kick, step, state.momentum,
                                 ahead_, next_}) -
                 state.logDensity;
  ++gradients_;
}

bool Refiner::staysLevel(const State &from, double step, int halvings, State &to,
                         const std::function<bool()> &isHalted) {
  const double part = std::ldexp(step, -halvings);
  geometry_.leap(
      {from.position, from.gradient, from.momentum, 0, part, to.momentum, ahead_, next_});
  double least = from.energy, greatest = from.energy;
  for (int taken = 0; taken < 1 << halvings; ++taken) {
    if (isHalted())
      return false;
    evaluate(to, ahead_, part / 2, part);
    least = std::min(least, to.energy);
    greatest = std::max(greatest, to.energy);
    if (!std::isfinite(to.energy) || greatest - least > tolerance)
      return false;
  }
  return true;
}

Refiner::Outcome Refiner::refine(const double *position, const double *momentum, double step,
                                 const std::function<bool()> &isHalted) {
  geometry_.leap({position, zeros_, momentum, 0, -step, start_.momentum, ahead_, next_});
  evaluate(start_, momentum, -step / 2, step);
  for (int halvings = 1; halvings <= mostHalvings && std::isfinite(start_.energy); ++halvings) {
    if (!staysLevel(start_, step, halvings, end_, isHalted))
      continue;
    for (int fewer = halvings; fewer-- > 0;)
      if (staysLevel(end_, -step, fewer, returned_, isHalted))
        return Outcome::Irreversible;
    return Outcome::Refined;
  }
  return Outcome::Failed;
}

} // namespace ppl::detail
