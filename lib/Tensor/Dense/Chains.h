#pragma once

// What the sweeps of a batch of chains read and write. Primitives/Chain.h tells what they compute.

#include <cstdint>

namespace ppl::detail::dense {

/// How a chain was swept, from the fastest way to the most robust. Each is tried in turn, until one
/// proves itself exact to rounding.
enum class Sweep : uint8_t { FromBothEnds, InDoubles, WithExponents };

struct Chains {
  /// Arrays of [entry, step, chain], where an entry is a state or a pair of them. Each stands for
  /// `gate * exp(log)`. Either factor may be null, and neither is above 1.
  struct Table {
    const double *log;
    /// exp(log), which may have underflowed.
    const double *exponential;
    const double *gate;
    /// Gets the derivatives by the gates, whether or not there are any.
    double *slope;
    /// The sizes of the last two axes. Those of the transitions may be 1, and then serve all.
    int64_t steps, count;
  };

  /// The most chains that share a register, and the most registers that are swept abreast.
  static constexpr int64_t widest = 4, mostAbreast = 16;

  /// The elements of `swept`. It starts with a factor and a power of two for each chain, whose
  /// product is the sum over its paths. The rest is what the backward sweep needs.
  template <class Number>
  static Number sweptSize(const Number &states, const Number &steps, const Number &count) {
    return 3 * count + 2 * (count + widest) * (steps + 1) * (states + 1);
  }
  /// The further elements of `swept`, and of `work`, if the chain `isAlone`.
  template <class Number>
  static Number sizeIfAlone(const Number &states, const Number &steps, const Number &linkSteps) {
    return 2 * states * (steps + 1) + states * states * linkSteps;
  }
  template <class Number>
  static Number workSize(const Number &states) {
    return 2 * widest * (states * states + 2 * (mostAbreast + 2) * (states + 1));
  }

  /// How the chains in a register were swept. These are inlined, as Tiles.h requires.
  [[gnu::always_inline]] Sweep way(int64_t i) const {
    return static_cast<Sweep>(static_cast<int>(swept[2 * count + i]));
  }
  [[gnu::always_inline]] void setWay(int64_t i, Sweep way) const {
    swept[2 * count + i] = static_cast<int>(way);
  }

  Table first, emissions, transitions;
  int64_t states, steps, count;
  /// Whether there is one chain, and room to sweep it from both ends at once.
  bool isAlone;
  double *swept;
  double *work;
};

} // namespace ppl::detail::dense
