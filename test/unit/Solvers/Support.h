#pragma once

#include "JIT/Support.h"

namespace ppl::test {

using State = std::vector<Tensor>;
using OfParameters = std::function<Tensor(const Tensor &)>;

/// Whether a function has the value of another at a point, and the gradient of a weighted sum of
/// it, both eagerly and compiled.
inline testing::AssertionResult equals(const OfParameters &actual, const OfParameters &expected,
                                       const Tensor &point, double tolerance) {
  auto weighted = [](const Tensor &y) { return sum(flatten(y) * cos(arange(y.numel()))); };
  const Tensor p = variable(point), value = expected(p), own = actual(p);
  const Tensor slope = grad(weighted(value), {p})[0];
  auto model = [&] { factor("y", weighted(actual(sample("p", flat(point.shape()))))); };
  const Evaluation compiled = evaluate(compile(model), {{"p", point}});
  for (const auto &[what, got, want] : {std::tuple("value", own, value),
                                        {"gradient", grad(weighted(own), {p})[0], slope},
                                        {"compiled value", compiled.logDensity, weighted(value)},
                                        {"compiled gradient", compiled.gradient["p"], slope}})
    if (auto result = near(got, want, tolerance); !result)
      return result << " in the " << what;
  return testing::AssertionSuccess();
}

} // namespace ppl::test
