#include "Codegen/Math/Formulas.h"

#include <bit>
#include <vector>

namespace ppl::codegen::math {

/// Estrin's scheme: pairing neighbouring terms leaves a polynomial in x² of half the length, so
/// the latency grows with the logarithm of the degree.
Real polynomial(Real x, std::span<const double> coefficients) {
  std::vector<Real> terms(coefficients.begin(), coefficients.end());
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

Real corrected(Real head, Real factor, Real x, std::span<const double> coefficients) {
  // Two terms beyond a power of two would add a level to the scheme; they join the head instead.
  if (coefficients.size() > 4 && std::has_single_bit(coefficients.size() - 2)) {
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
