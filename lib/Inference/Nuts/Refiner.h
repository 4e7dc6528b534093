#pragma once

#include "Inference/Nuts/Geometry.h"
#include "ppl/Model/Density.h"

#include <functional>

namespace ppl::detail {

/// Takes a leapfrog step that has gone wrong again, as 2, 4, 8, ... shorter ones, until the energy
/// stays level (Bou-Rabee, Carpenter, Kleppe and Liu's WALNUTS, 2025). The result is valid only if
/// the same search, run backwards from it, would not have stopped sooner.
///
/// A step that goes well costs nothing more, since the point before it is worked out afterwards.
class Refiner {
public:
  /// The range of the energy within a step beyond which it has gone wrong.
  static constexpr double tolerance = 3;

  enum class Outcome : uint8_t { Refined, Irreversible, Failed };

  struct State {
    double *position, *gradient, *momentum;
    double logDensity = 0, energy = 0;
  };

  Refiner(const Density &density, Geometry &geometry, size_t dimension);

  /// For the step that came to `position`, with `momentum` on its way there.
  Outcome refine(const double *position, const double *momentum, double step,
                 const std::function<bool()> &isHalted);
  /// Where the step has ended, once it is refined.
  const State &result() const { return end_; }
  int64_t gradients() const { return gradients_; }

private:
  void evaluate(State &state, const double *before, double kick, double step);
  bool staysLevel(const State &from, double step, int halvings, State &to,
                  const std::function<bool()> &isHalted);

  const Density &density_;
  Geometry &geometry_;
  size_t dimension_;
  Vectors vectors_;
  State start_, end_, returned_;
  /// The momentum half a step on, and the position a step on.
  double *ahead_, *next_;
  const double *zeros_;
  int64_t gradients_ = 0;
};

} // namespace ppl::detail
