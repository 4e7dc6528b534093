#pragma once

// Chains in linear space, one in each lane. With M[t] for the transitions of a step times its
// emissions, the forward weights are f[t] = f[t - 1] M[t] s[t], where the power of two s[t] brings
// their sum near 1. The backward sweep is the adjoint of that.
//
// In doubles, each step may lose 2⁻¹⁰²² of any weight to underflow. That is harmless unless later
// steps magnify it, so the forward sweep also runs g[t] = (g[t - 1] M[t] + 1) s[t], which is what
// would have become of an error of 1 in every state and step. No result is wrong by more than
// 2⁻¹⁰²² g³, apart from rounding. A weight of exactly zero needs no care.

#include "Tensor/Dense/PathWeights.h"

namespace ppl::detail::dense {
namespace {

inline constexpr double mostGrowth = 0x1p300;
/// The slope by a gate of zero may be beyond the range of doubles. It stops at about this power of
/// two, so that a gate which the data holds at zero adds 0 to a gradient, and not NaN.
inline constexpr double steepestExponent = 960;

/// Registers of neighbouring chains, which are swept abreast.
struct Strip {
  /// The number of the first register, the chain in its first lane, and how many registers follow.
  int64_t first, chain, registers;
};

/// K is the number of states, or 0 for any. `Shared` transitions are the same in all chains.
template <class Number, int K, bool Shared>
class LaneSweeper {
  using Packet = typename Number::Packet;
  using L = Lanes<Packet>;
  using Nodes = Column<Packet, false>;
  using Links = Column<Packet, Shared>;

public:
  LaneSweeper(const Chains &chains, Strip strip)
      : chains_(chains), strip_(strip), registers_((chains.count + L::width - 1) / L::width),
        half_(registers_ * L::width * (chains.steps + 1) * (states() + 1)) {}

  /// Sets `isExact` for each register.
  [[gnu::noinline]] void forward(bool *isExact) const {
    const int64_t n = states();
    double *work = chains_.work;
    Number *weights = take<Number, 0>(work, strip_.registers * n);
    Packet *growths = take<Packet, 0>(work, strip_.registers * n);
    Tally *tallies = take<Tally, 0>(work, strip_.registers);
    auto arriving = take<Number, K>(work, n), passing = take<Number, K>(work, n);
    auto grown = take<Packet, K>(work, n);

    auto settle = [&](const Nodes &nodes, int64_t t, int64_t r) __attribute__((always_inline)) {
      Number total;
      for (int64_t k = 0; k < n; ++k) {
        const Number emission = Number::weight(nodes, nodes.place(k, chainOf(r)));
        passing[k] = arriving[k] * emission;
        total = k == 0 ? passing[k] : total + passing[k];
        if constexpr (Number::underflows)
          grown[k] = simd::pmadd(grown[k], emission.fraction, L::all(1));
      }
      Tally tally = tallies[r];
      const Number scale = total.reducer(tally.exponents);
      tally.total = (total * scale).rounded();
      double *row = saved(t, r);
      scale.store(row + n * L::width, half_);
      for (int64_t k = 0; k < n; ++k) {
        (arriving[k] * scale).store(row + k * L::width, half_);
        weights[r * n + k] = (passing[k] * scale).tidied();
        if constexpr (Number::underflows)
          tally.growth += growths[r * n + k] = grown[k] * scale.fraction;
      }
      tallies[r] = tally;
    };

    for (int64_t r = 0; r < strip_.registers; ++r) {
      tallies[r] = {L::all(0), L::all(0), L::all(0)};
      for (int64_t k = 0; k < n; ++k) {
        arriving[k] = Number::of(L::all(1));
        grown[k] = L::all(0);
      }
      settle(nodesAt(0), 0, r);
    }
    for (int64_t t = 1; t <= chains_.steps; ++t) {
      const Nodes nodes(chains_.emissions, t - 1);
      const Links links(chains_.transitions, t - 1);
      for (int64_t r = 0; r < strip_.registers; ++r) {
        forEachBlock([&]<int Size>(int64_t k) __attribute__((always_inline)) {
          arrive<Size>(links, k, chainOf(r), weights + r * n, growths + r * n, &arriving[k],
                       &grown[k]);
        });
        settle(nodes, t, r);
      }
    }
    for (int64_t r = 0; r < strip_.registers; ++r) {
      simd::pstoreu(chains_.swept + chainOf(r), tallies[r].total);
      simd::pstoreu(chains_.swept + chains_.count + chainOf(r), tallies[r].exponents);
      isExact[r] = L::reach(-tallies[r].growth, -mostGrowth) && L::reach(tallies[r].total, 1);
    }
  }

  /// `adjoints` has one number for each lane of the strip. Slopes that serve several steps or
  /// chains are added to.
  [[gnu::noinline]] void backward(const double *adjoints) const {
    const int64_t n = states();
    double *work = chains_.work;
    Number *weights = take<Number, 0>(work, strip_.registers * n);
    Packet *seeds = take<Packet, 0>(work, strip_.registers);
    auto onward = take<Number, K>(work, n);
    auto counts = take<Packet, K * K>(work, n * n);
    for (int64_t i = 0; i < n * n; ++i)
      counts[i] = L::all(0);
    for (int64_t r = 0; r < strip_.registers; ++r) {
      const Nodes last = nodesAt(chains_.steps);
      Number sum = Number::of(L::all(0));
      for (int64_t k = 0; k < n; ++k)
        sum = sum + leaving(last, chains_.steps, r, k);
      // A chain with no path, or with a NaN, has no slopes.
      const Packet total = sum.rounded(), adjoint = L::load(adjoints + r * L::width);
      seeds[r] = total > L::all(0) ? adjoint / total : L::all(0);
      for (int64_t k = 0; k < n; ++k)
        weights[r * n + k] = Number::of(seeds[r]);
    }

    auto byGate = [&](Number slope, const auto &column, int64_t place,
                      int64_t r) __attribute__((always_inline)) {
      if (column.table().log)
        slope = slope * Number::exponential(column, place);
      if constexpr (!Number::underflows) {
        if (const double *gates = column.table().gate)
          slope.exponent = column.load(gates, place) == L::all(0)
                               ? simd::pmin(slope.exponent, L::all(steepestExponent))
                               : slope.exponent;
        return seeds[r] == L::all(0) ? L::all(0) : slope.rounded();
      }
      return slope.rounded();
    };
    auto emit = [&](const Nodes &nodes, int64_t t, int64_t r) __attribute__((always_inline)) {
      const double *row = saved(t, r);
      const Number scale = Number::load(row + n * L::width, half_);
      for (int64_t k = 0; k < n; ++k) {
        const int64_t place = nodes.place(k, chainOf(r));
        const Number later = weights[r * n + k], arrived = Number::load(row + k * L::width, half_);
        onward[k] = later * (Number::weight(nodes, place) * scale);
        simd::pstoreu(nodes.table().slope + place, byGate(arrived * later, nodes, place, r));
      }
    };

    const bool isSteady = chains_.transitions.steps == 1;
    // Shared slopes wait in lanes of their own. In doubles, their exponential can wait too.
    constexpr bool waitsBare = Shared && Number::underflows;
    for (int64_t t = chains_.steps; t > 0; --t) {
      const Nodes nodes(chains_.emissions, t - 1), earlier = nodesAt(t - 1);
      const Links links(chains_.transitions, t - 1);
      double *const slopes = links.table().slope;
      for (int64_t r = 0; r < strip_.registers; ++r) {
        emit(nodes, t, r);
        forEachBlock([&]<int Size>(int64_t first) __attribute__((always_inline)) {
          Number from[Size], sums[Size];
          unrolled<Size>([&](int j) {
            from[j] = leaving(earlier, t - 1, r, first + j);
            sums[j] = Number::of(L::all(0));
          });
          for (int64_t k = 0; k < n; ++k) {
            const Number next = onward[k];
            unrolled<Size>([&](int j) __attribute__((always_inline)) {
              const int64_t entry = (first + j) * n + k, place = links.place(entry, chainOf(r));
              if (!canSkip(links, place))
                sums[j].addProduct(Number::weight(links, place), next);
              if constexpr (waitsBare) {
                counts[entry] = simd::pmadd(from[j].fraction, next.fraction, counts[entry]);
              } else if (const Packet slope = byGate(from[j] * next, links, place, r); Shared) {
                counts[entry] += slope;
              } else {
                simd::pstoreu(slopes + place, isSteady ? slope + L::load(slopes + place) : slope);
              }
            });
          }
          unrolled<Size>([&](int j) { weights[r * n + first + j] = sums[j].tidied(); });
        });
      }
      for (int64_t entry = 0; Shared && (!isSteady || t == 1) && entry < n * n; ++entry) {
        const int64_t place = links.place(entry, 0);
        slopes[place] += simd::predux(counts[entry]) *
                         (waitsBare && links.table().log ? links.table().exponential[place] : 1);
        counts[entry] = L::all(0);
      }
    }
    for (int64_t r = 0; r < strip_.registers; ++r)
      emit(nodesAt(0), 0, r);
  }

private:
  /// The sum of the last weights, that of the exponents taken out of them, and that of all growths.
  struct Tally {
    Packet total, exponents, growth;
  };

  int64_t states() const { return K > 0 ? K : chains_.states; }
  int64_t chainOf(int64_t r) const { return strip_.chain + r * L::width; }
  Nodes nodesAt(int64_t t) const {
    return t == 0 ? Nodes(chains_.first, 0) : Nodes(chains_.emissions, t - 1);
  }
  /// For each state the weight that arrives at it, times the step's scale, and then that scale.
  double *saved(int64_t t, int64_t r) const {
    return chains_.swept + 3 * chains_.count +
           (t * registers_ + strip_.first + r) * (states() + 1) * L::width;
  }
  [[gnu::always_inline]] Number leaving(const Nodes &nodes, int64_t t, int64_t r, int64_t k) const {
    return Number::load(saved(t, r) + k * L::width, half_) *
           Number::weight(nodes, nodes.place(k, chainOf(r)));
  }

  /// Cuts the states into blocks whose sums stay in registers.
  template <class Visit>
  [[gnu::always_inline]] void forEachBlock(Visit visit) const {
    if constexpr (K > 0)
      visit.template operator()<K>(0);
    else
      forEachPart<Number::underflows ? 4 : 1, 2>(0, states(), visit);
  }

  /// Whether a transition is impossible, and testing for that costs less than its product.
  static bool canSkip(const Links &links, int64_t place) {
    const Chains::Table &table = links.table();
    return Shared && !Number::underflows && !table.log && table.gate[place] == 0;
  }

  /// What arrives at `Size` states from `first` on.
  template <int Size>
  [[gnu::always_inline]] void arrive(const Links &links, int64_t first, int64_t chain,
                                     const Number *weights, const Packet *growths, Number *arriving,
                                     Packet *grown) const {
    Number sums[Size];
    Packet errors[Size];
    unrolled<Size>([&](int k) {
      sums[k] = Number::of(L::all(0));
      errors[k] = L::all(0);
    });
    for (int64_t j = 0; j < states(); ++j)
      unrolled<Size>([&](int k) __attribute__((always_inline)) {
        const int64_t place = links.place(j * states() + first + k, chain);
        if (canSkip(links, place))
          return;
        const Number link = Number::weight(links, place);
        sums[k].addProduct(weights[j], link);
        if constexpr (Number::underflows)
          errors[k] = simd::pmadd(growths[j], link.fraction, errors[k]);
      });
    unrolled<Size>([&](int k) {
      arriving[k] = sums[k];
      grown[k] = errors[k];
    });
  }

  const Chains chains_;
  const Strip strip_;
  const int64_t registers_, half_;
};

/// All chains of a batch, of which there must be enough to fill a Packet.
template <class Packet>
class BatchSweeper {
public:
  explicit BatchSweeper(const Chains &chains) : chains_(chains), whole_(chains.count / width) {}

  void forward() const {
    forEachStrip([&](Strip strip) {
      bool isExact[Chains::mostAbreast], unused = false;
      withSweeper<Plain<Packet>>(strip, [&](const auto &sweeper) { sweeper.forward(isExact); });
      for (int64_t r = 0; r < strip.registers; ++r) {
        chains_.setWay(strip.first + r, isExact[r] ? Sweep::InDoubles : Sweep::WithExponents);
        if (!isExact[r])
          withSweeper<Wide<Packet>>(partOf(strip, r, 1),
                                    [&](const auto &sweeper) { sweeper.forward(&unused); });
      }
    });
  }

  void backward(const double *adjoints) const {
    const Chains::Table &links = chains_.transitions;
    if (links.steps == 1 || links.count == 1)
      for (int64_t i = 0; i < chains_.states * chains_.states * links.steps * links.count; ++i)
        links.slope[i] = 0;
    forEachStrip([&](Strip strip) {
      // The lanes that another register has too count for nothing here.
      double ofLast[width];
      for (int64_t i = 0; i < width; ++i)
        ofLast[i] = strip.chain + i < whole_ * width ? 0 : adjoints[strip.chain + i];
      const double *own = strip.first == whole_ ? ofLast : adjoints + strip.chain;
      for (int64_t r = 0, end = 1; r < strip.registers; r = end++) {
        const Sweep way = chains_.way(strip.first + r);
        while (end < strip.registers && chains_.way(strip.first + end) == way)
          ++end;
        auto run = [&](const auto &sweeper) { sweeper.backward(own + r * width); };
        if (way == Sweep::InDoubles)
          withSweeper<Plain<Packet>>(partOf(strip, r, end - r), run);
        else
          withSweeper<Wide<Packet>>(partOf(strip, r, end - r), run);
      }
    });
  }

private:
  static constexpr int64_t width = Lanes<Packet>::width;

  static Strip partOf(Strip strip, int64_t from, int64_t registers) {
    return {strip.first + from, strip.chain + from * width, registers};
  }

  /// The chains that fill no register go first, in one that reaches back over their neighbours.
  /// What it writes for those is then written again.
  template <class Visit>
  void forEachStrip(Visit visit) const {
    if (whole_ * width < chains_.count)
      visit(Strip{whole_, chains_.count - width, 1});
    for (int64_t first = 0; first < whole_; first += Chains::mostAbreast)
      visit(Strip{first, first * width,
                  whole_ - first < Chains::mostAbreast ? whole_ - first : Chains::mostAbreast});
  }

  template <class Number, class Visit>
  void withSweeper(Strip strip, Visit visit) const {
    auto run = [&]<int K>() {
      // Several chains come one at a time only if an open length turns out to be tiny.
      if (chains_.transitions.count == 1)
        visit(LaneSweeper<Number, K, true>(chains_, strip));
      else
        visit(LaneSweeper<Number, width == 1 ? 0 : K, false>(chains_, strip));
    };
    if constexpr (Number::underflows)
      switch (chains_.states) {
      case 2:
        return run.template operator()<2>();
      case 3:
        return run.template operator()<3>();
      case 4:
        return run.template operator()<4>();
      default:
        break;
      }
    run.template operator()<0>();
  }

  const Chains &chains_;
  const int64_t whole_;
};

} // namespace
} // namespace ppl::detail::dense
