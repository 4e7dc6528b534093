#pragma once

// A chain in linear space. With M[t] for the transitions of a step times its emissions, the forward
// weights are f[t] = f[t - 1] M[t] and the backward ones b[t - 1] = M[t] b[t]. Neither needs the
// other, so one loop runs both and each hides the other's latency. The slopes then take lanes on
// time.

#include "Tensor/Dense/Algorithms.h"

#include <array>
#include <numbers>

namespace ppl::detail::dense {
namespace {

/// The weights of a step are rescaled once their sum is this far from 1, either way.
inline constexpr double rescaleAt = 0x1p100;
/// The least sum trusted: what underflows is below 2⁻⁹⁰⁰, and below 2⁻⁵⁰⁰ once this is rescaled.
inline constexpr double smallestExact = 0x1p-400;

/// `Count` values in registers or, if the count is not known, in the work space.
template <class T, int Count>
auto take(double *&work, int64_t count) {
  if constexpr (Count > 0) {
    return std::array<T, Count>{};
  } else {
    while (reinterpret_cast<uintptr_t>(work) % sizeof(T) != 0)
      ++work;
    T *values = reinterpret_cast<T *>(work);
    work = reinterpret_cast<double *>(values + count);
    return values;
  }
}

/// K is the number of states, or 0 for any. `Varying` transitions differ from step to step.
template <int K, bool Varying>
class Sweeper {
public:
  explicit Sweeper(const Sweep &chain)
      : chain_(chain), steps_(chain.steps), gated_{chain.emissions.slope, steps_},
        forward_{chain.work, steps_}, backward_(forward_.from(states(), 0)) {}

  bool run(double &logTotal) const {
    for (int64_t i = 0; i < states() * steps_; ++i)
      gated_.data[i] = chain_.emissions.weight[i] * chain_.emissions.gate[i];
    for (int64_t i = 0; i < states() * states(); ++i)
      chain_.transitions.slope[Varying ? i * steps_ : i] = 0;
    int64_t whole = steps_ - (steps_ - 1) % lanes;
    return sweep(logTotal) && findFirstSlopes() &&
           findSlopes<simd::packet_traits<double>::type>(1, whole) &&
           findSlopes<double>(whole, steps_);
  }

private:
  int64_t states() const { return K > 0 ? K : chain_.states; }
  double *spareWork() const { return &backward_(states(), 0); }

  template <class Packet>
  Packet transition(const double *table, int64_t j, int64_t k, int64_t t) const {
    int64_t at = j * states() + k;
    return Varying ? simd::ploadu<Packet>(table + at * steps_ + t) : simd::pset1<Packet>(table[at]);
  }
  template <class Packet>
  Packet gatedTransition(int64_t j, int64_t k, int64_t t) const {
    return simd::pmul(transition<Packet>(chain_.transitions.weight, j, k, t),
                      transition<Packet>(chain_.transitions.gate, j, k, t));
  }

  /// Brings the weights near 1 by a power of two, and stores them. Fails if they are too far off.
  template <class Vector>
  [[gnu::always_inline]] bool settle(Vector &weights, Target out, double &exponents) const {
    double total = weights[0];
    for (int64_t k = 1; k < states(); ++k)
      total += weights[k];
    if (!(total > 1 / rescaleAt && total < rescaleAt)) [[unlikely]] {
      if (!(total >= smallestExact && total < 1 / smallestExact))
        return false;
      // The exponent is read from the bits, since a library call would spill the loop's registers.
      constexpr int bias = 1023, mantissaBits = 52;
      int64_t exponent = (__builtin_bit_cast(int64_t, total) >> mantissaBits) - bias;
      exponents += static_cast<double>(exponent);
      for (int64_t k = 0; k < states(); ++k)
        weights[k] *= __builtin_bit_cast(double, (bias - exponent) << mantissaBits);
    }
    for (int64_t k = 0; k < states(); ++k)
      out(k, 0) = weights[k];
    return true;
  }

  /// Multiplies the weights by M[t]. Backwards, `matrix` is the transpose of the transitions.
  template <bool Backwards, class Vector, class Matrix>
  [[gnu::always_inline]] void advance(Vector &weights, Vector &next, const Matrix &matrix,
                                      int64_t t) const {
    const int64_t n = states();
    // With two states, fold the emissions into the matrix first, to shorten the dependency chain.
    constexpr bool early = K == 2;
    for (int64_t k = 0; Backwards && !early && k < n; ++k)
      weights[k] *= gated_(k, t);
    auto link = [&](int64_t j, int64_t k) {
      return early ? matrix[j * n + k] * gated_(Backwards ? j : k, t) : matrix[j * n + k];
    };
    if constexpr (K == 0)
      multiply(weights, matrix, next, 1, n, n);
    for (int k = 0; k < K; ++k) {
      next[k] = weights[0] * link(0, k);
      for (int j = 1; j < K; ++j)
        next[k] += weights[j] * link(j, k);
    }
    for (int64_t k = 0; k < n; ++k)
      weights[k] = Backwards || early ? next[k] : next[k] * gated_(k, t);
  }

  bool sweep(double &logTotal) const {
    const int64_t n = states();
    double *work = spareWork();
    auto ahead = take<double, K>(work, n), behind = take<double, K>(work, n);
    auto next = take<double, K>(work, n);
    auto matrix = take<double, K * K>(work, n * n), transposed = take<double, K * K>(work, n * n);
    for (int64_t k = 0; k < n; ++k) {
      ahead[k] = gated_(k, 0);
      behind[k] = 1;
    }
    double exponents = 0, unused = 0;
    for (int64_t t = 0, back = steps_ - 1;; --back) {
      if (!settle(ahead, forward_.from(0, t), exponents) ||
          !settle(behind, backward_.from(0, back), unused))
        return false;
      if (++t == steps_)
        break;
      if (Varying || t == 1)
        for (int64_t j = 0; j < n; ++j)
          for (int64_t k = 0; k < n; ++k) {
            matrix[j * n + k] = gatedTransition<double>(j, k, t);
            transposed[k * n + j] = gatedTransition<double>(j, k, back);
          }
      advance<false>(ahead, next, matrix, t);
      advance<true>(behind, next, transposed, back);
    }
    double total = 0;
    for (int64_t k = 0; k < n; ++k)
      total += ahead[k];
    logTotal = std::log(total) + exponents * std::numbers::ln2;
    return true;
  }

  bool findFirstSlopes() const {
    double total = 0;
    for (int64_t k = 0; k < states(); ++k)
      total += gated_(k, 0) * backward_(k, 0);
    for (int64_t k = 0; k < states(); ++k)
      gated_(k, 0) = chain_.emissions.weight[k * steps_] * backward_(k, 0) / total;
    return total >= smallestExact;
  }

  /// Fails unless what arrives at each state, and the weight of all paths, are far above whatever
  /// may have underflowed. The first makes the forward weights exact, and the second the backward.
  template <class Packet>
  bool findSlopes(int64_t start, int64_t stop) const {
    using simd::pmadd, simd::pmul;
    const int64_t n = states();
    const Sweep::Table transitions = chain_.transitions;
    const Source weights{chain_.emissions.weight, steps_};
    const Packet zero = simd::pset1<Packet>(0), one = simd::pset1<Packet>(1);
    double *work = spareWork();
    auto arriving = take<Packet, K>(work, n);
    auto counts = take<Packet, K * K>(work, n * n);
    for (int64_t i = 0; i < n * n; ++i)
      counts[i] = zero;

    Packet least = one;
    for (int64_t t = start; t < stop; t += sizeof(Packet) / sizeof(double)) {
      auto at = [t](Source x, int64_t k) { return simd::ploadu<Packet>(&x(k, t)); };
      auto leaving = [&](int64_t j) { return simd::ploadu<Packet>(&forward_(j, t - 1)); };
      Packet total = zero;
      for (int64_t k = 0; k < n; ++k) {
        Packet sum = pmul(leaving(0), gatedTransition<Packet>(0, k, t));
        for (int64_t j = 1; j < n; ++j)
          sum = pmadd(leaving(j), gatedTransition<Packet>(j, k, t), sum);
        arriving[k] = sum;
        least = simd::pmin(least, sum);
        total = pmadd(sum, pmul(at(gated_, k), at(backward_, k)), total);
      }
      least = simd::pmin(least, total);
      Packet inverse = simd::pdiv(one, total);
      for (int64_t k = 0; k < n; ++k) {
        Packet share = pmul(at(backward_, k), inverse), onward = pmul(at(gated_, k), share);
        simd::pstoreu(&gated_(k, t), pmul(pmul(arriving[k], share), at(weights, k)));
        for (int64_t j = 0; j < n; ++j)
          if (Varying)
            simd::pstoreu(
                transitions.slope + (j * n + k) * steps_ + t,
                pmul(pmul(leaving(j), onward), transition<Packet>(transitions.weight, j, k, t)));
          else
            counts[j * n + k] = pmadd(leaving(j), onward, counts[j * n + k]);
      }
    }
    for (int64_t i = 0; !Varying && i < n * n; ++i)
      transitions.slope[i] += simd::predux(counts[i]) * transitions.weight[i];
    return simd::predux_min(least) >= smallestExact;
  }

  const Sweep chain_;
  const int64_t steps_;
  /// Indexed by state and step. `gated_` has the gated emissions until their slopes replace them.
  const Target gated_, forward_, backward_;
};

template <bool Varying>
bool sweepStates(const Sweep &chain, double &logTotal) {
  switch (chain.states) {
  case 2:
    return Sweeper<2, Varying>(chain).run(logTotal);
  case 3:
    return Sweeper<3, Varying>(chain).run(logTotal);
  case 4:
    return Sweeper<4, Varying>(chain).run(logTotal);
  default:
    return Sweeper<0, Varying>(chain).run(logTotal);
  }
}

inline bool sweep(const Sweep &chain, double &logTotal) {
  return chain.transitionSteps > 1 ? sweepStates<true>(chain, logTotal)
                                   : sweepStates<false>(chain, logTotal);
}

} // namespace
} // namespace ppl::detail::dense
