#include "Codegen/Math/Coefficients.h"
#include "Codegen/Math/Formulas.h"

#include <numbers>

namespace ppl::codegen::math {
namespace {

using namespace coefficients;

/// Up to here, three parts of π/2 give the remainder to full relative precision.
constexpr double reductionBound = 0x1p30;

/// sin(x + quarterTurns π/2). All but the last steps are the same for sine and cosine.
Real shiftedSine(Real x, uint64_t quarterTurns) {
  Real shifted = fma(x, 2 * std::numbers::inv_pi, roundingShift);
  Real k = shifted - roundingShift;
  Real r = x;
  for (double part : halfPiParts)
    r = fma(k, -part, r);

  Real square = r * r;
  Real cube = r * square;
  Real sine = fma(cube, polynomial(square, sinTail), r);
  Real cosine = fma(square, polynomial(square, cosTail), 1);

  Bits quadrant = toBits(shifted) + quarterTurns;
  Bits magnitude = toBits(select(isZero(quadrant & 1), sine, cosine));
  return fromBits(magnitude ^ ((quadrant & 2) << 62));
}

} // namespace

Real sin(Real x) {
  Real sine = shiftedSine(x, 0);
  // The reduction loses the sign of a zero.
  sine = select(equal(x, 0), x, sine);
  return callWhere(abs(x) > reductionBound, "sin", x, sine);
}

Real cos(Real x) {
  Real cosine = shiftedSine(x, 1);
  return callWhere(abs(x) > reductionBound, "cos", x, cosine);
}

} // namespace ppl::codegen::math
