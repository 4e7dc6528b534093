// A chain is swept in linear space, rescaled by powers of two, for as long as that is exact to
// rounding: while the weight that arrives at every state is far above whatever may have
// underflowed. Otherwise it is swept again in log space.

#include "Tensor/ChainKernel.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>
#include <utility>

namespace ppl::detail::arrays {

namespace {

constexpr double impossible = -std::numeric_limits<double>::infinity();
/// The weights of a step are rescaled once their sum is this far from 1, either way.
constexpr double rescaleAt = 0x1p100;
/// What underflows is below 2⁻⁹⁰⁰, and below 2⁻⁵⁰⁰ after a sum of this size is rescaled.
constexpr double smallestExact = 0x1p-400;

struct Table {
  const double *log;
  const double *gate;
  const double *weight;
  /// The derivative of the log total by each gate.
  double *slope;
};

struct Sweep {
  Table emissions;
  Table transitions;
  double *work;
  int64_t states;
  int64_t steps;
  int64_t transitionSteps;
};

/// `Count` numbers in registers or, if the count is not known, in the work space.
template <int64_t Count>
auto takeVector(double *&work, int64_t count) {
  if constexpr (Count > 0)
    return std::array<double, Count>{};
  else
    return std::exchange(work, work + count);
}

/// Returns false if the result may be inexact. K is the number of states, or 0 for any.
template <int64_t K, bool Varying>
bool sweepLinear(const Sweep &chain, double &logTotal) {
  const int64_t n = K > 0 ? K : chain.states;
  const int64_t steps = chain.steps;
  const Table emissions = chain.emissions;
  const Table transitions = chain.transitions;
  double *work = chain.work;
  double *__restrict arriving = std::exchange(work, work + n * steps);
  double *__restrict scales = std::exchange(work, work + steps);
  auto forward = takeVector<K>(work, n);
  auto backward = takeVector<K>(work, n);
  auto next = takeVector<K>(work, n);
  auto matrix = takeVector<K * K>(work, n * n);
  auto counts = takeVector<K * K>(work, n * n);

  auto emission = [&](int64_t k, int64_t t) {
    return emissions.weight[k * steps + t] * emissions.gate[k * steps + t];
  };
  auto loadMatrix = [&](int64_t t) {
    for (int64_t i = 0; i < n * n; ++i) {
      int64_t at = Varying ? i * steps + t : i;
      matrix[i] = transitions.weight[at] * transitions.gate[at];
    }
  };

  loadMatrix(0);
  std::fill_n(&next[0], n, 1.0);
  double total = 0;
  int64_t exponents = 0;
  for (int64_t t = 0;;) {
    total = 0;
    bool exact = true;
    for (int64_t k = 0; k < n; ++k) {
      exact &= next[k] >= smallestExact;
      arriving[t * n + k] = next[k];
      total += forward[k] = next[k] * emission(k, t);
    }
    scales[t] = 1;
    if (!(exact && total > 1 / rescaleAt && total < rescaleAt)) [[unlikely]] {
      if (!(exact && total >= smallestExact && std::isfinite(total)))
        return false;
      int exponent = 0;
      total = std::frexp(total, &exponent);
      exponents += exponent;
      scales[t] = std::ldexp(1.0, -exponent);
      for (int64_t k = 0; k < n; ++k)
        forward[k] *= scales[t];
    }
    if (++t == steps)
      break;
    if (Varying)
      loadMatrix(t);
    for (int64_t k = 0; k < n; ++k)
      next[k] = forward[0] * matrix[k];
    for (int64_t j = 1; j < n; ++j)
      for (int64_t k = 0; k < n; ++k)
        next[k] += forward[j] * matrix[j * n + k];
  }
  logTotal = std::log(total) + static_cast<double>(exponents) * std::numbers::ln2;

  std::fill_n(&backward[0], n, 1 / total);
  std::fill_n(&counts[0], n * n, 0.0);
  for (int64_t t = steps - 1;; --t) {
    for (int64_t k = 0; k < n; ++k) {
      double weight = emissions.weight[k * steps + t] * scales[t];
      emissions.slope[k * steps + t] = arriving[t * n + k] * weight * backward[k];
      next[k] = weight * emissions.gate[k * steps + t] * backward[k];
    }
    if (t == 0)
      break;
    if (Varying)
      loadMatrix(t);
    for (int64_t j = 0; j < n; ++j) {
      double leaving = arriving[(t - 1) * n + j] * emission(j, t - 1) * scales[t - 1];
      double onward = matrix[j * n] * next[0];
      for (int64_t k = 1; k < n; ++k)
        onward += matrix[j * n + k] * next[k];
      backward[j] = onward;
      for (int64_t k = 0; k < n; ++k)
        if (int64_t at = (j * n + k) * steps + t; Varying)
          transitions.slope[at] = leaving * next[k] * transitions.weight[at];
        else
          counts[j * n + k] += leaving * next[k];
    }
  }
  for (int64_t i = 0; i < n * n; ++i)
    transitions.slope[Varying ? i * steps : i] = Varying ? 0 : counts[i] * transitions.weight[i];
  return true;
}

template <bool Varying>
bool sweepLinear(const Sweep &chain, double &logTotal) {
  switch (chain.states) {
  case 2:
    return sweepLinear<2, Varying>(chain, logTotal);
  case 3:
    return sweepLinear<3, Varying>(chain, logTotal);
  case 4:
    return sweepLinear<4, Varying>(chain, logTotal);
  default:
    return sweepLinear<0, Varying>(chain, logTotal);
  }
}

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
  auto gated = [](const Table &table, int64_t at) {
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
    if (!(transitionSteps > 1 ? sweepLinear<true>(chain, logTotal)
                              : sweepLinear<false>(chain, logTotal)))
      logTotal = sweepLogs(chain);
  }
}

} // namespace ppl::detail::arrays
