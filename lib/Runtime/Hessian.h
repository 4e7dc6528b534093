#pragma once

// Second derivatives, by central differences of the gradient.

#include "Runtime/Instance.h"

namespace ppl::runtime {

/// The product of the Hessian of the log density with a vector.
std::vector<double> hessianTimes(const Instance &model, bool jacobian, const double *point,
                                 const double *vector);

/// Writes the whole Hessian, which is exactly symmetric.
void hessian(const Instance &model, bool jacobian, const double *point, double *out);

} // namespace ppl::runtime
