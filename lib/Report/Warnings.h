#pragma once

#include "ppl/Report/Summary.h"

namespace ppl::detail {

// The limits of Vehtari et al. (2021), and of Betancourt (2016) for the energy.
constexpr double largestRHat = 1.01;
constexpr double leastEssPerChain = 100;
constexpr double leastEBfmi = 0.3;

/// The part of some draws that the diagnostics see: the start of each chain that is long enough.
struct EvenPart {
  int64_t chains = 0;
  int64_t length = 0;
};

/// The warnings for some draws, whose summary has all its rows.
std::vector<Summary::Warning> findWarnings(const Draws &draws, const EvenPart &checked,
                                           const Summary &summary);

} // namespace ppl::detail
