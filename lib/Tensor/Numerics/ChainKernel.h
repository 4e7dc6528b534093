#pragma once

#include <cstdint>

namespace ppl::detail::arrays {

/// The forward and backward sweeps of chains; see Chain.h. The tables are shifted, so that no
/// logarithm is positive, and the weights are their exponentials. For each chain, `out` gets the
/// derivatives of the log total by the gates of the emissions and of the transitions, and then the
/// log total. `transitionSteps` is `steps` or 1.
void chainSweep(const double *emissions, const double *emissionGates, const double *transitions,
                const double *transitionGates, const double *emissionWeights,
                const double *transitionWeights, double *work, double *out, int64_t batch,
                int64_t states, int64_t steps, int64_t transitionSteps);

/// The elements that chainSweep() needs in `work`.
template <class Number>
Number chainSweepWork(const Number &states, const Number &steps) {
  // Two arrays of weights, and then a vector and a matrix of aligned registers.
  constexpr int64_t widestRegister = 8;
  return 2 * states * steps + widestRegister * (states * states + states + 1);
}

} // namespace ppl::detail::arrays
