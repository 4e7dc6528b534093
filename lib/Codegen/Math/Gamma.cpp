// Near zero, one step of the recurrence removes the pole and a rational function does the rest.
// Further out the form is Stirling's. Both need only log x and 1/x, which the two functions share.

#include "Codegen/Math/Coefficients.h"
#include "Codegen/Math/Formulas.h"

#include <numbers>

namespace ppl::codegen::math {

using namespace coefficients;

Real lgamma(Real x) {
  Real logarithm = log(x), inverse = 1 / x;
  Real ratio = rational(x, lgammaNearNumerator, lgammaNearDenominator);
  Real near = fma(fma(x, x, -x), ratio, -logarithm);

  Real remainder = fma(inverse, polynomial(inverse * inverse, lgammaFar), stirlingOffset);
  Real far = fma(x - 0.5, logarithm - 1, remainder);
  // The zero at 1 is exact by construction; the one at 2 is a difference of two roundings.
  near = select(equal(x, 2), 0, near);
  Real usual = select(x < stirlingStart, near, far);
  return callWhere(x < 0, "lgamma", x, usual);
}

Real digamma(Real x) {
  Real logarithm = log(x), inverse = 1 / x;
  Real ratio = rational(x, digammaNearNumerator, digammaNearDenominator);
  Real near = fma(x, ratio, -std::numbers::egamma) - inverse;

  Real remainder = fma(inverse, polynomial(inverse * inverse, digammaFar), -0.5);
  Real far = fma(inverse, remainder, logarithm);
  Real usual = select(x < stirlingStart, near, far);
  return callWhere(x < 0, "digamma", x, usual);
}

} // namespace ppl::codegen::math
