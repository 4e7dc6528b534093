#pragma once

#include "Inference/Diagnostics/Series.h"

#include <cmath>

namespace ppl::detail {

/// The standard error of a sum of independent terms. It is 0 for a single one.
inline double errorOfSum(const Eigen::ArrayXd &terms) {
  return terms.size() > 1 ? std::sqrt(static_cast<double>(terms.size()) * variance(terms)) : 0;
}

} // namespace ppl::detail
