#pragma once

// Two kinds of number for the weights of paths through chains, with a chain in each lane of a
// Packet: plain doubles, and doubles with an exponent of their own, which never underflow.

#include "Tensor/Dense/Chains.h"
#include "Tensor/Dense/Tiles.h"

#include <array>
#include <numbers>

namespace ppl::detail::dense {
namespace {

template <class Packet>
struct Lanes {
  static constexpr int64_t width = sizeof(Packet) / sizeof(double);
  using Bits [[gnu::vector_size(sizeof(Packet))]] = uint64_t;
  using Word = std::conditional_t<width == 1, uint64_t, Bits>;

  static Packet all(double x) { return simd::pset1<Packet>(x); }
  static Packet load(const double *from) { return simd::ploadu<Packet>(from); }
  /// Whether each lane is at least `least`, and so not NaN.
  static bool reach(Packet x, double least) {
    return simd::predux(Packet(x >= all(least) ? all(0) : all(1))) == 0;
  }

  /// The power of two that brings x between 1 and 2 in magnitude, and the exponent of x.
  static Packet reducer(Packet x) {
    return __builtin_bit_cast(Packet, (2 * bias << fractionBits) - exponentField(x));
  }
  static Packet exponent(Packet x) {
    const Word shifted = exponentField(x) >> fractionBits | __builtin_bit_cast(uint64_t, wholes);
    return __builtin_bit_cast(Packet, shifted) - all(wholes + bias);
  }
  /// 2ⁿ for a whole n of at most 1024, or zero where that is not a normal double.
  static Packet power(Packet n) {
    const Packet biased = simd::pmax(n, all(-double{bias})) + all(wholes + bias);
    return __builtin_bit_cast(Packet, __builtin_bit_cast(Word, biased) << fractionBits);
  }
  static Packet round(Packet x) { return (x + all(1.5 * wholes)) - all(1.5 * wholes); }

private:
  static constexpr uint64_t bias = 1023, fractionBits = 52;
  /// From here on, the last bit of a double counts ones.
  static constexpr double wholes = 0x1p52;

  static Word exponentField(Packet x) {
    return __builtin_bit_cast(Word, x) & (2 * bias + 1) << fractionBits;
  }
};

/// One step of a table. If it is `Shared`, each of its elements serves all lanes.
template <class Packet, bool Shared>
class Column {
public:
  Column(const Chains::Table &table, int64_t step)
      : table_(table), start_(table.steps == 1 ? 0 : step * table.count),
        stride_(table.steps * table.count), only_(table.gate ? table.gate : table.exponential),
        hasBoth_(table.gate && table.log) {}

  const Chains::Table &table() const { return table_; }
  int64_t place(int64_t entry, int64_t chain) const {
    return start_ + entry * stride_ + (Shared ? 0 : chain);
  }
  static Packet load(const double *array, int64_t place) {
    return Shared ? Lanes<Packet>::all(array[place]) : Lanes<Packet>::load(array + place);
  }
  Packet weight(int64_t place) const {
    return hasBoth_ ? load(only_, place) * load(table_.exponential, place) : load(only_, place);
  }

private:
  const Chains::Table table_;
  const int64_t start_, stride_;
  const double *const only_;
  const bool hasBoth_;
};

template <class P>
struct Plain {
  using Packet = P;
  using L = Lanes<Packet>;
  static constexpr bool underflows = true;

  static Plain of(Packet x) { return {x}; }
  template <class Column>
  static Plain weight(const Column &column, int64_t place) {
    return {column.weight(place)};
  }
  template <class Column>
  static Plain exponential(const Column &column, int64_t place) {
    return {Column::load(column.table().exponential, place)};
  }
  static Plain load(const double *from, int64_t /*half*/) { return {L::load(from)}; }
  void store(double *to, int64_t /*half*/) const { simd::pstoreu(to, fraction); }

  Plain operator*(Plain other) const { return {fraction * other.fraction}; }
  Plain operator+(Plain other) const { return {fraction + other.fraction}; }
  void addProduct(Plain a, Plain b) { fraction = simd::pmadd(a.fraction, b.fraction, fraction); }
  Plain tidied() const { return *this; }
  /// The power of two that brings the number near 1. Its own exponent is added to `exponents`.
  Plain reducer(Packet &exponents) const {
    exponents += L::exponent(fraction);
    return {L::reducer(fraction)};
  }
  Packet rounded() const { return fraction; }

  Packet fraction;
};

/// fraction * 2^exponent
template <class P>
struct Wide {
  using Packet = P;
  using L = Lanes<Packet>;
  static constexpr bool underflows = false;

  static Wide of(Packet x) {
    // A denormal has no exponent to read.
    return Wide{x * L::all(0x1p64), L::all(-64)}.tidied();
  }
  template <class Column>
  static Wide weight(const Column &column, int64_t place) {
    const Chains::Table &table = column.table();
    if (!table.gate)
      return exponential(column, place);
    const Wide gate = of(Column::load(table.gate, place));
    return table.log ? gate * exponential(column, place) : gate;
  }
  template <class Column>
  static Wide exponential(const Column &column, int64_t place) {
    if (const Packet x = Column::load(column.table().exponential, place); L::reach(x, 0x1p-1000))
      return Wide{x, L::all(0)}.tidied();
    // The first part of ln 2 has few digits, so its multiples are exact.
    constexpr double coarse = 0x1.62e42fp-1, fine = 0x1.df473de6af279p-26;
    const Packet log = Column::load(column.table().log, place);
    const Packet n = L::round(log * L::all(std::numbers::log2e));
    Packet rest = (log - n * L::all(coarse)) - n * L::all(fine);
    // What is left of a logarithm beyond 2⁵³ is only rounding.
    rest = simd::pabs(rest) > L::all(2) ? L::all(0) : rest;
    const auto isZero = n < L::all(ofZero);
    return {isZero ? L::all(0) : simd::pexp(rest), isZero ? L::all(ofZero) : n};
  }
  /// The exponents lie in the second half of an array.
  static Wide load(const double *from, int64_t half) {
    return {L::load(from), L::load(from + half)};
  }
  void store(double *to, int64_t half) const {
    simd::pstoreu(to, fraction);
    simd::pstoreu(to + half, exponent);
  }

  Wide operator*(Wide other) const {
    return {fraction * other.fraction, exponent + other.exponent};
  }
  Wide operator+(Wide other) const {
    const Packet top = simd::pmax(exponent, other.exponent);
    return {fraction * L::power(exponent - top) + other.fraction * L::power(other.exponent - top),
            top};
  }
  void addProduct(Wide a, Wide b) { *this = *this + a * b; }
  /// Moves the fraction's own exponent out of it, which any chain of operations must do at times.
  Wide tidied() const {
    return {fraction * L::reducer(fraction),
            fraction == L::all(0) ? L::all(ofZero) : exponent + L::exponent(fraction)};
  }
  Wide reducer(Packet &exponents) const {
    const Packet own = fraction == L::all(0) ? L::all(0) : exponent + L::exponent(fraction);
    exponents += own;
    return {L::all(1), -own};
  }
  Packet rounded() const { return fraction * L::power(simd::pmin(exponent, L::all(1024))); }

  /// The exponent of zero: below all others, and yet far from overflow.
  static constexpr double ofZero = -0x1p1000;
  Packet fraction, exponent;
};

/// `Count` values in registers or, if the count is not known, in the work space.
template <class T, int Count>
auto take(double *&work, int64_t count) {
  if constexpr (Count > 0) {
    return std::array<T, Count>{};
  } else {
    while (reinterpret_cast<uintptr_t>(work) % alignof(T) != 0)
      ++work;
    T *values = reinterpret_cast<T *>(work);
    work = reinterpret_cast<double *>(values + count);
    return values;
  }
}

} // namespace
} // namespace ppl::detail::dense
