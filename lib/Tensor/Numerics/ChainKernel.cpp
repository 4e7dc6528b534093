// A chain is swept in linear space, rescaled by powers of two, for as long as that is exact to
// rounding: while the weight that arrives at every state is far above whatever may have
// underflowed. Otherwise it is swept again in log space.

#include "Tensor/Numerics/ChainKernel.h"

#include "Tensor/Dense/Builds.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace ppl::detail::arrays {

namespace {

using dense::Sweep;

constexpr double impossible = -std::numeric_limits<double>::infinity();

template <class Term>
double logSumExp(int64_t count, Term term) {
  double top = impossible;
  for (int64_t i = 0; i < count; ++i)
    if (double x = term(i); x > top || std::isnan(x))
      top = x;
  if (!std::isfinite(top))
    return top;
  double total = 0;
  for (int64_t i = 0; i < count; ++i)
    total += std::exp(term(i) - top);
  return top + std::log(total);
}

/// Each step is normalised, so that the slopes of a long chain keep their digits.
double sweepLogs(const Sweep &chain) {
  const int64_t n = chain.states;
  const int64_t steps = chain.steps;
  double *arriving = chain.work;
  double *norms = arriving + n * steps;
  double *backward = norms + steps;
  double *next = backward + n;
  auto gated = [](const Sweep::Table &table, int64_t at) {
    return table.gate[at] == 0 ? impossible : table.log[at];
  };
  auto link = [&](int64_t j, int64_t k, int64_t t) {
    return (j * n + k) * chain.transitionSteps + (chain.transitionSteps > 1 ? t : 0);
  };
  auto forward = [&](int64_t k, int64_t t) {
    return arriving[t * n + k] + gated(chain.emissions, k * steps + t);
  };

  std::fill_n(chain.emissions.slope, n * steps, 0.0);
  std::fill_n(chain.transitions.slope, n * n * chain.transitionSteps, 0.0);
  double logTotal = 0;
  for (int64_t t = 0; t < steps; ++t) {
    for (int64_t k = 0; k < n; ++k)
      arriving[t * n + k] = t == 0 ? 0 : logSumExp(n, [&](int64_t j) {
        return forward(j, t - 1) - norms[t - 1] + gated(chain.transitions, link(j, k, t));
      });
    norms[t] = logSumExp(n, [&](int64_t k) { return forward(k, t); });
    logTotal += norms[t];
    if (!std::isfinite(logTotal))
      return logTotal;
  }

  std::fill_n(backward, n, 0.0);
  for (int64_t t = steps - 1; t >= 0; --t) {
    for (int64_t k = 0; k < n; ++k) {
      int64_t at = k * steps + t;
      double onward = backward[k] - norms[t];
      chain.emissions.slope[at] = std::exp(arriving[t * n + k] + chain.emissions.log[at] + onward);
      next[k] = gated(chain.emissions, at) + onward;
    }
    for (int64_t j = 0; j < n && t > 0; ++j) {
      for (int64_t k = 0; k < n; ++k)
        chain.transitions.slope[link(j, k, t)] += std::exp(
            forward(j, t - 1) - norms[t - 1] + chain.transitions.log[link(j, k, t)] + next[k]);
      backward[j] = logSumExp(
          n, [&](int64_t k) { return gated(chain.transitions, link(j, k, t)) + next[k]; });
    }
  }
  return logTotal;
}

} // namespace

void chainSweep(const double *emissions, const double *emissionGates, const double *transitions,
                const double *transitionGates, const double *emissionWeights,
                const double *transitionWeights, double *work, double *out, int64_t batch,
                int64_t states, int64_t steps, int64_t transitionSteps) {
  int64_t nodes = states * steps;
  int64_t links = states * states * transitionSteps;
  for (int64_t i = 0; i < batch; ++i, out += nodes + links + 1) {
    Sweep chain{
        {emissions + i * nodes, emissionGates + i * nodes, emissionWeights + i * nodes, out},
        {transitions + i * links, transitionGates + i * links, transitionWeights + i * links,
         out + nodes},
        work,
        states,
        steps,
        transitionSteps};
    double &logTotal = out[nodes + links];
    if (!dense::supportedBuilds().back()->sweep(chain, logTotal))
      logTotal = sweepLogs(chain);
  }
}

} // namespace ppl::detail::arrays
