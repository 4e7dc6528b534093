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

/// The angle of the point (x, y), where both are at least zero and not both zero or infinite.
Real firstQuadrantAngle(Real y, Real x) {
  Mask isSteep = x < y;
  Real t = select(isSteep, x, y) / select(isSteep, y, x);
  Real square = t * t;
  Real angle = fma(t * square, polynomial(square, atanTail), t);
  return select(isSteep, halfPiParts[0] - (angle - halfPiParts[1]), angle);
}

/// The angle of a point that is mirrored in the y axis where `isLeft`.
Real mirrored(Real angle, Mask isLeft) {
  return select(isLeft, 2 * halfPiParts[0] - (angle - 2 * halfPiParts[1]), angle);
}

/// The other side of a right triangle whose hypotenuse is 1.
Real otherSide(Real x) { return sqrt(fma(-x, x, 1)); }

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

Real asin(Real x) { return copySign(firstQuadrantAngle(abs(x), otherSide(x)), x); }
Real acos(Real x) { return mirrored(firstQuadrantAngle(otherSide(x), abs(x)), x < 0); }
Real atan(Real x) { return copySign(firstQuadrantAngle(abs(x), 1), x); }

Real atan2(Real y, Real x) {
  Real up = abs(y), across = abs(x);
  Real diagonal = select(equal(up, 0), 0, halfPiParts[0] / 2);
  Real angle = select(equal(up, across), diagonal, firstQuadrantAngle(up, across));
  return copySign(mirrored(angle, copySign(1, x) < 0), y);
}

} // namespace ppl::codegen::math
