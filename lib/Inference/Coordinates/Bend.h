#pragma once

#include <cmath>
#include <span>

namespace ppl::detail {

/// The map y = centre + scale (z + skew (sqrt(z² + 1) - 1)) of one coordinate, which stretches one
/// tail and shortens the other. The logarithm of a scale that may be near 0 needs that: it has a
/// long tail below and a wall above, and no one step size suits both.
struct Bend {
  /// The bend under which some draws look most normal, given the slope of the log density at each.
  /// It has no skew unless that clearly gains, and the coordinate is nearly independent of the
  /// rest.
  static Bend fit(std::span<const double> draws, std::span<const double> slopes);

  double forward(double z) const {
    return centre + scale * (z + skew * (std::sqrt(z * z + 1) - 1));
  }
  double inverse(double y) const {
    const double v = (y - centre) / scale + skew, room = 1 - skew * skew;
    return (v - skew * std::sqrt(v * v + room)) / room;
  }

  /// At some z: dy/dz, and the slope of its logarithm.
  struct Slopes {
    double first, ofLog;
  };
  Slopes slopesAt(double z) const {
    const double square = z * z + 1, root = std::sqrt(square), tilted = root + skew * z;
    return {scale * tilted / root, skew / (square * tilted)};
  }

  double centre = 0, scale = 1;
  /// Between -1 and 1.
  double skew = 0;
};

} // namespace ppl::detail
