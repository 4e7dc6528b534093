#pragma once

#include "ppl/Model/Density.h"

namespace ppl::detail {

/// A point at which the density and its gradient are finite, out of up to 100 tries. Failing that,
/// the ErrorKind::BadStart says what is wrong with the last. A density with no coordinates is an
/// ErrorKind::BadUsage.
std::vector<double> findStart(const Density &density, const Init &init, uint64_t seed);

/// One try of findStart(), or nothing if that fails.
std::optional<std::vector<double>> tryStart(const Density &density, const Init &init,
                                            uint64_t seed);

/// Whether a point has the density's dimension, and a finite log density and gradient.
bool isFiniteAt(const Density &density, std::span<const double> point);

/// Refuses a density without its Jacobian, from which `algorithm` would make wrong draws.
void requireJacobian(const Density &density, std::string_view algorithm);

/// Whether every element is finite.
bool allFinite(std::span<const double> values);

} // namespace ppl::detail
