#pragma once

#include "ppl/Distributions/Distribution.h"

#include <optional>

namespace ppl::detail {

/// A law as `loc + scale * r` in its unconstrained coordinate, where that of r depends on neither.
/// For a family whose shape changes with its parameters, these are only the rough centre and width.
struct StandardForm {
  /// Nothing if the family is not in the table, or if it is masked.
  static std::optional<StandardForm> of(const Distribution &distribution);

  /// The r of a coordinate.
  Tensor residual(const Tensor &coordinate) const;

  Tensor loc;
  /// For a vector, a lower triangle.
  Tensor scale;
  bool isVector = false;
  /// Whether r is standard normal, and if so whether the coordinate is the logarithm of the value.
  bool isNormal = false, isLogarithmic = false;
};

} // namespace ppl::detail
