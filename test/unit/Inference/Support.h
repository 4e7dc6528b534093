#pragma once

#include "Data/Throws.h"
#include "ppl/Inference/Inference.h"
#include "ppl/Tensor/Operations.h"

#include <cmath>

namespace ppl::test {

/// A density from a function that returns its logarithm and writes its gradient.
class Analytic : public Density {
public:
  using Function = std::function<double(const double *q, double *gradient)>;
  Analytic(size_t dimension, Function function)
      : dimension_(dimension), function_(std::move(function)) {}

  size_t dimension() const override { return dimension_; }
  double logDensity(std::span<const double> q, std::span<double> gradient) const override {
    return function_(q.data(), gradient.data());
  }

private:
  size_t dimension_;
  Function function_;
};

/// A normal density, up to a constant. Coordinate i has mean 3 scales[i], and a correlation with
/// coordinate j of `correlation` to the power |i - j|.
inline Analytic normal(const Numbers &scales, double correlation = 0) {
  return {scales.size(), [=](const double *q, double *gradient) {
            const double *scale = scales.data();
            double sum = 0;
            for (size_t i = 0, size = scales.size(); i < size; ++i) {
              const double link = i > 0 ? correlation : 0;
              const double error =
                  q[i] / scale[i] - 3 - (i > 0 ? link * (q[i - 1] / scale[i - 1] - 3) : 0);
              const double pull = error / (1 - link * link);
              gradient[i] = -pull / scale[i];
              if (i > 0)
                gradient[i - 1] += link * pull / scale[i - 1];
              sum -= error * pull / 2;
            }
            return sum;
          }};
}

/// The largest absolute element.
inline double largest(const Tensor &x) {
  double most = 0;
  for (double value : abs(x).toVector())
    most = value > most || std::isnan(value) ? value : most;
  return most;
}

} // namespace ppl::test
