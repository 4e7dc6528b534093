#pragma once

#include "ppl/Report/Summary.h"

namespace ppl::detail {

// The limits of Vehtari et al. (2021), and of Betancourt (2016) for the energy.
constexpr double largestRHat = 1.01;
constexpr double leastEssPerChain = 100;
constexpr double leastEBfmi = 0.3;

/// The warnings for the rows of some draws. `checked` is the part of those that the diagnostics
/// saw.
std::vector<Summary::Warning> findWarnings(const Draws &draws, const Draws &checked,
                                           const std::vector<Summary::Row> &rows);

} // namespace ppl::detail
