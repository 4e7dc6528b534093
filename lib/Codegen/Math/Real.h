#pragma once

// Values whose operators emit IR, so that an expansion reads as its formula. Every operation acts
// on each lane and rounds once. No MLIR header is needed to use them.

#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

namespace ppl::codegen::math {

struct Expansion;

/// An SSA value, or a literal that becomes a constant where it meets one. At least one operand of
/// every operation must be an SSA value.
template <typename Element>
struct Lanes {
  Lanes(Element literal) : literal(literal) {}
  Lanes(Expansion *expansion, const void *value) : expansion(expansion), value(value) {}

  Expansion *expansion = nullptr;
  /// An mlir::Value as an opaque pointer.
  const void *value = nullptr;
  Element literal{};
};

using Real = Lanes<double>;
using Bits = Lanes<uint64_t>;
using Mask = Lanes<bool>;

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

/// Adding this to a number below 2⁵¹ in magnitude rounds it to an integer, which the low bits of
/// the sum then hold in two's complement.
inline constexpr double roundingShift = 0x1.8p52;

/// Whether x is one number, and no vector.
bool isScalar(Real x);

Real operator-(Real x);
Real operator+(Real x, Real y);
Real operator-(Real x, Real y);
Real operator*(Real x, Real y);
Real operator/(Real x, Real y);
/// x y + z.
Real fma(Real x, Real y, Real z);
Real abs(Real x);
/// Whether x is written as -|y|.
bool isNegatedMagnitude(Real x);
Real floor(Real x);
Real sqrt(Real x);
Real copySign(Real magnitude, Real sign);

/// Comparisons with NaN are false.
Mask operator<(Real x, Real y);
Mask operator<=(Real x, Real y);
Mask equal(Real x, Real y);
inline Mask operator>(Real x, Real y) { return y < x; }
/// Whether the sign bit is set. A select by it needs no comparison.
Mask hasMinusSign(Real x);
Mask operator&(Mask x, Mask y);
Mask operator|(Mask x, Mask y);
Mask operator~(Mask x);
Real select(Mask condition, Real ifTrue, Real ifFalse);

/// Both keep a NaN in x, and are one instruction on x86.
inline Real atLeast(Real x, double bound) { return select(x < bound, bound, x); }
inline Real atMost(Real x, double bound) { return select(x > bound, bound, x); }

Bits toBits(Real x);
Real fromBits(Bits x);
Bits operator+(Bits x, Bits y);
Bits operator-(Bits x, Bits y);
Bits operator&(Bits x, Bits y);
Bits operator^(Bits x, Bits y);
Bits operator<<(Bits x, Bits count);
/// Shifts in zeros.
Bits operator>>(Bits x, Bits count);
Mask isZero(Bits x);

/// Calls Primitive::ofNumbers of the primitive of this name on each lane.
Real call(std::string_view primitive, std::span<const Real> arguments);
/// `usual`, with that call on x in the lanes that are `rare`. Without such lanes nothing is called.
Real callWhere(Mask rare, std::string_view primitive, Real x, Real usual);

/// Instructions that have no portable form.
namespace avx512 {

/// Whether the target has them. The last, `lookUp`, is for full registers only.
bool isAvailable(Real x);
bool canLookUp(Real x);

/// x 2^⌊exponent⌋.
Real scale(Real x, Real exponent);
/// ⌊log₂ |x|⌋, also for zero, denormals and infinity.
Real exponent(Real x);
/// x scaled by a power of two into [¾, 1½). It is 1 for zeros and +inf, and NaN below zero.
Real mantissa(Real x);

using Table = std::array<double, 16>;
/// The entry that the low four bits of `index` name.
Real lookUp(const Table &table, Bits index);

} // namespace avx512

} // namespace ppl::codegen::math
