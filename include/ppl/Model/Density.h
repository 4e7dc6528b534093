#pragma once

#include <cstddef>
#include <span>

namespace ppl {

/// A differentiable log density on flat real vectors: all that an inference algorithm needs of a
/// model. Its methods may be called from many threads at once.
class Density {
public:
  virtual ~Density() = default;

  virtual size_t dimension() const = 0;
  /// Returns the log density at q and writes its gradient. Both spans have dimension() elements,
  /// and do not overlap. Where the density is not finite, the gradient means nothing.
  virtual double logDensity(std::span<const double> q, std::span<double> gradient) const = 0;
};

} // namespace ppl
