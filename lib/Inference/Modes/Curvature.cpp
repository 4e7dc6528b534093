#include "Inference/Modes/Curvature.h"

#include <algorithm>
#include <cmath>

namespace ppl::detail {

Curvature measureCurvature(const std::function<double(double)> &slopeAt, double magnitude) {
  constexpr double wantedDeviations = 1e-2;
  constexpr int mostTries = 16;
  // Anything shorter is lost in rounding.
  const double shortest = 1e-13 * magnitude;
  double step = 1e-4 * std::max(magnitude, 1.0);
  Curvature found{NAN, step};
  for (int tries = 0; tries < mostTries && step > shortest; ++tries) {
    const double value = (slopeAt(-step) - slopeAt(step)) / (2 * step);
    if (!std::isfinite(value)) {
      if (!std::isnan(found.value))
        break;
      step /= 10;
      continue;
    }
    found = {value, step};
    const double factor = wantedDeviations / (step * std::sqrt(std::abs(value)));
    if (factor > 0.5 && factor < 2)
      break;
    step *= std::clamp(factor, 1e-3, 10.0);
  }
  return found;
}

} // namespace ppl::detail
