#include "Codegen/Math/Formulas.h"

#include <bit>
#include <vector>

namespace ppl::codegen::math {

namespace {

/// Estrin's scheme: pairing neighbouring terms leaves a polynomial in x² of half the length, so
/// the latency grows with the logarithm of the degree.
Real byPairs(Real x, std::vector<Real> terms) {
  while (true) {
    std::vector<Real> pairs;
    for (size_t i = 0; i < terms.size(); i += 2)
      pairs.push_back(i + 1 < terms.size() ? fma(terms[i + 1], x, terms[i]) : terms[i]);
    if (pairs.size() == 1)
      return pairs.front();
    terms = std::move(pairs);
    x = x * x;
  }
}

/// Horner's rule in x² for the even terms, and beside it for the odd ones. It takes fewer
/// instructions and registers than Estrin's scheme.
Real byTwoChains(Real x, std::vector<Real> terms) {
  if (terms.size() > 2) {
    Real square = x * x;
    for (size_t i = terms.size() - 2; i-- > 0;)
      terms[i] = fma(terms[i + 2], square, terms[i]);
  }
  return fma(terms[1], x, terms[0]);
}

} // namespace

/// The processor waits for a scalar, but it has the other registers of a vector to go on with.
Real polynomial(Real x, std::span<const double> coefficients) {
  return (isScalar(x) ? byPairs : byTwoChains)(x, {coefficients.begin(), coefficients.end()});
}

Real corrected(Real head, Real factor, Real x, std::span<const double> coefficients) {
  // Two terms beyond a power of two would add a level to Estrin's scheme; they join the head.
  if (isScalar(x) && coefficients.size() > 4 && std::has_single_bit(coefficients.size() - 2)) {
    head = fma(factor, polynomial(x, coefficients.first(2)), head);
    factor = factor * (x * x);
    coefficients = coefficients.subspan(2);
  }
  return fma(factor, polynomial(x, coefficients), head);
}

Real rational(Real x, std::span<const double> numerator, std::span<const double> denominator) {
  Real top = polynomial(x, numerator);
  return top / polynomial(x, denominator);
}

} // namespace ppl::codegen::math
