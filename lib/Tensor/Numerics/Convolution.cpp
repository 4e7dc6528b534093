// In each kernel the longer of the two loops is the inner one, which Eigen vectorises.

#include "Tensor/Numerics/Series.h"

#include <Eigen/Core>

namespace ppl::detail::arrays {

using Source = Eigen::Map<const Eigen::VectorXd>;
using Target = Eigen::Map<Eigen::VectorXd>;

void convolve(const double *x, const double *w, double *out, int64_t n, int64_t m) {
  if (n < m)
    return convolve(w, x, out, m, n);
  Target(out, n + m - 1).setZero();
  for (int64_t k = 0; k < m; ++k)
    Target(out + k, n) += w[k] * Source(x, n);
}

void correlate(const double *x, const double *w, double *out, int64_t n, int64_t m) {
  Target result(out, n - m + 1);
  if (result.size() < m) {
    for (int64_t i = 0; i < result.size(); ++i)
      result[i] = Source(x + i, m).dot(Source(w, m));
    return;
  }
  result.setZero();
  for (int64_t k = 0; k < m; ++k)
    result += w[k] * Source(x + k, result.size());
}

} // namespace ppl::detail::arrays
