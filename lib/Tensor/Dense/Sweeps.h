#pragma once

// The sweeps of chains. A batch has a chain in each lane, as LaneSweeps.h tells. One that is alone
// would wait on each step, so it is first swept from both ends: the forward weights
// f[t] = f[t - 1] M[t] and the backward ones b[t - 1] = M[t] b[t] do not need each other, so one
// loop runs both and each hides the other's latency. The slopes then take lanes on time.

#include "Tensor/Dense/LaneSweeps.h"

namespace ppl::detail::dense {
namespace {

/// The weights of a step are rescaled once their sum is this far from 1, either way.
inline constexpr double rescaleAt = 0x1p100;
/// The least sum trusted: what underflows is below 2⁻⁹⁰⁰, and below 2⁻⁵⁰⁰ once this is rescaled.
inline constexpr double smallestExact = 0x1p-400;

/// Where a sweep from both ends leaves the slopes by the weights: those of the states, as [state,
/// position], and then those of the transitions.
inline Target slopesOfLoneChain(const Chains &chain) { return {chain.swept + 3, chain.steps + 1}; }

/// K is the number of states, or 0 for any. `Varying` transitions differ from step to step.
template <int K, bool Varying>
class Sweeper {
public:
  explicit Sweeper(const Chains &chain)
      : chain_(chain), steps_(chain.steps + 1), gated_(slopesOfLoneChain(chain)),
        forward_{chain.work, steps_}, backward_(forward_.from(states(), 0)),
        linkSlopes_(&gated_(states(), 0)) {}

  /// Returns whether that was exact to rounding.
  bool run() const {
    const Column<double, false> first(chain_.first, 0), emissions(chain_.emissions, 0);
    for (int64_t k = 0; k < states(); ++k) {
      gated_(k, 0) = first.weight(k);
      for (int64_t t = 1; t < steps_; ++t)
        gated_(k, t) = emissions.weight(k * chain_.steps + t - 1);
    }
    for (int64_t i = 0; !Varying && i < states() * states(); ++i)
      linkSlopes_[i] = 0;
    int64_t whole = steps_ - (steps_ - 1) % lanes;
    return sweep() && findFirstSlopes() &&
           findSlopes<simd::packet_traits<double>::type>(1, whole) &&
           findSlopes<double>(whole, steps_);
  }

private:
  int64_t states() const { return K > 0 ? K : chain_.states; }
  /// Of a row of the matrix in a sweep. Unless K is known, zeros pad it to whole registers.
  int64_t rowLength() const { return K > 0 ? K : (chain_.states + lanes - 1) / lanes * lanes; }
  double *spareWork() const { return &backward_(states(), 0); }

  /// Of the transition into position t.
  int64_t placeOf(int64_t j, int64_t k, int64_t t) const {
    return Varying ? (j * states() + k) * chain_.steps + t - 1 : j * states() + k;
  }
  template <class Packet>
  Packet gatedTransition(int64_t j, int64_t k, int64_t t) const {
    return Column<Packet, !Varying>(chain_.transitions, 0).weight(placeOf(j, k, t));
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
      for (int64_t k = 0; k < n; k += lanes)
        Tile<1, lanes>({weights, 0, 1}, {matrix + k, rowLength()}, n).store({next + k, 0}, 0, 0);
    for (int k = 0; k < K; ++k) {
      next[k] = weights[0] * link(0, k);
      for (int j = 1; j < K; ++j)
        next[k] += weights[j] * link(j, k);
    }
    for (int64_t k = 0; k < n; ++k)
      weights[k] = Backwards || early ? next[k] : next[k] * gated_(k, t);
  }

  bool sweep() const {
    const int64_t n = states();
    double *work = spareWork();
    auto ahead = take<double, K>(work, n), behind = take<double, K>(work, n);
    const int64_t row = rowLength();
    auto next = take<double, K>(work, row);
    auto matrix = take<double, K * K>(work, n * row);
    auto transposed = take<double, K * K>(work, n * row);
    for (int64_t i = 0; K == 0 && i < n * row; ++i)
      matrix[i] = transposed[i] = 0;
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
            matrix[j * row + k] = gatedTransition<double>(j, k, t);
            transposed[k * row + j] = gatedTransition<double>(j, k, back);
          }
      advance<false>(ahead, next, matrix, t);
      advance<true>(behind, next, transposed, back);
    }
    double total = 0;
    for (int64_t k = 0; k < n; ++k)
      total += ahead[k];
    chain_.swept[0] = total;
    chain_.swept[1] = exponents;
    return true;
  }

  bool findFirstSlopes() const {
    double total = 0;
    for (int64_t k = 0; k < states(); ++k)
      total += gated_(k, 0) * backward_(k, 0);
    for (int64_t k = 0; k < states(); ++k)
      gated_(k, 0) = backward_(k, 0) / total;
    return total >= smallestExact;
  }

  /// Fails unless what arrives at each state, and the weight of all paths, are far above whatever
  /// may have underflowed. The first makes the forward weights exact, and the second the backward.
  template <class Packet>
  bool findSlopes(int64_t start, int64_t stop) const {
    using simd::pmadd, simd::pmul;
    const int64_t n = states();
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
        simd::pstoreu(&gated_(k, t), pmul(arriving[k], share));
        for (int64_t j = 0; j < n; ++j)
          if (Varying)
            simd::pstoreu(linkSlopes_ + placeOf(j, k, t), pmul(leaving(j), onward));
          else
            counts[j * n + k] = pmadd(leaving(j), onward, counts[j * n + k]);
      }
    }
    for (int64_t i = 0; !Varying && i < n * n; ++i)
      linkSlopes_[i] += simd::predux(counts[i]);
    return simd::predux_min(least) >= smallestExact;
  }

  const Chains chain_;
  /// The number of positions, of which the first has no transition.
  const int64_t steps_;
  /// Indexed by state and position. `gated_` has the weights of the emissions until their slopes
  /// replace them.
  const Target gated_, forward_, backward_;
  double *const linkSlopes_;
};

template <bool Varying>
bool sweepFromBothEnds(const Chains &chain) {
  switch (chain.states) {
  case 2:
    return Sweeper<2, Varying>(chain).run();
  case 3:
    return Sweeper<3, Varying>(chain).run();
  case 4:
    return Sweeper<4, Varying>(chain).run();
  default:
    return Sweeper<0, Varying>(chain).run();
  }
}

/// Turns slopes by the weights of a table, as [entry, step], into those by its gates.
inline void scaleSlopes(Source slopes, double adjoint, const Chains::Table &table,
                        int64_t entries) {
  for (int64_t i = 0; i < entries; ++i)
    for (int64_t t = 0, at = i * table.steps; t < table.steps; ++t, ++at)
      table.slope[at] = adjoint * slopes(i, t) * (table.log ? table.exponential[at] : 1);
}

template <class Visit>
void withBatchSweeper(const Chains &chains, Visit visit) {
  using Packet = Packed<Chains::widest>::type;
  if (chains.count >= Lanes<Packet>::width)
    visit(BatchSweeper<Packet>(chains));
  else
    visit(BatchSweeper<double>(chains));
}

inline void sweepForward(const Chains &chains) {
  if (chains.isAlone && (chains.transitions.steps == 1 ? sweepFromBothEnds<false>(chains)
                                                       : sweepFromBothEnds<true>(chains)))
    chains.setWay(0, Sweep::FromBothEnds);
  else
    withBatchSweeper(chains, [](const auto &sweeper) { sweeper.forward(); });
}

inline void sweepBackward(const Chains &chains, const double *adjoints) {
  if (!chains.isAlone || chains.way(0) != Sweep::FromBothEnds)
    return withBatchSweeper(chains, [&](const auto &sweeper) { sweeper.backward(adjoints); });
  const Target slopes = slopesOfLoneChain(chains);
  const int64_t n = chains.states;
  scaleSlopes(slopes, *adjoints, chains.first, n);
  scaleSlopes(slopes.from(0, 1), *adjoints, chains.emissions, n);
  scaleSlopes({&slopes(n, 0), chains.transitions.steps}, *adjoints, chains.transitions, n * n);
}

} // namespace
} // namespace ppl::detail::dense
