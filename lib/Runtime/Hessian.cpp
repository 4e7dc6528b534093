#include "Runtime/Hessian.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace ppl::runtime {

std::vector<double> hessianTimes(const Instance &model, bool jacobian, const double *point,
                                 const double *vector) {
  const size_t size = model.coordinates().size();
  // No coordinate moves by more than cbrt(epsilon) of its magnitude, or of 1. That step balances
  // the errors of rounding and of truncation.
  double fastest = 0;
  for (size_t i = 0; i < size; ++i)
    fastest = std::max(fastest, std::abs(vector[i]) / std::max(std::abs(point[i]), 1.0));
  const double step = fastest > 0 ? std::cbrt(DBL_EPSILON) / fastest : 1;

  std::vector<double> moved(size), ahead(size), behind(size);
  for (double distance : {step, -step}) {
    for (size_t i = 0; i < size; ++i)
      moved[i] = point[i] + distance * vector[i];
    model.logDensity(jacobian, moved.data(), (distance > 0 ? ahead : behind).data());
  }
  for (size_t i = 0; i < size; ++i)
    ahead[i] = (ahead[i] - behind[i]) / (2 * step);
  return ahead;
}

void hessian(const Instance &model, bool jacobian, const double *point, double *out) {
  const size_t size = model.coordinates().size();
  std::vector<double> unit(size);
  for (size_t i = 0; i < size; ++i) {
    unit[i] = 1;
    std::ranges::copy(hessianTimes(model, jacobian, point, unit.data()), out + i * size);
    unit[i] = 0;
    for (size_t j = 0; j < i; ++j)
      out[i * size + j] = out[j * size + i] = (out[i * size + j] + out[j * size + i]) / 2;
  }
}

} // namespace ppl::runtime
