#pragma once

#include "ppl/Tensor/Operations.h"

#include <gtest/gtest.h>

namespace ppl::test {

/// Whether the mean along the first axis is within five standard errors of `expected`.
inline testing::AssertionResult averages(const Tensor &x, const Tensor &expected) {
  const Tensor average = mean(x, 0), error = stddev(x, 0) / sqrt(x.size(0));
  if (all(abs(average - expected) <= 5 * error + 1e-11).item<bool>())
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "the mean is " << average << ", not " << expected;
}

} // namespace ppl::test
