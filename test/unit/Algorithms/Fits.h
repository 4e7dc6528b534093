#pragma once

// What the tests of whole jobs share.

#include "Data/Throws.h"
#include "ppl/ppl.h"

#include <unistd.h>

namespace ppl::test {

inline testing::AssertionResult within(const Tensor &actual, const Tensor &expected,
                                       double tolerance) {
  if (actual.numel().peek() >= expected.numel().peek() &&
      all(abs(actual - expected) <= tolerance).item<bool>())
    return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << actual << " is not within " << tolerance << " of " << expected;
}

inline Tensor meanOf(const Draws &draws, const std::string &site) {
  return mean(draws.pooled(site), 0);
}

/// The draws as a later process would have them.
inline Draws saved(const Draws &draws) {
  const std::filesystem::path folder = testing::TempDir() + "pplc-fit-" + std::to_string(getpid());
  saveDraws(draws, folder, {.overwrite = true});
  Draws loaded = loadDraws(folder);
  std::filesystem::remove_all(folder);
  return loaded;
}

} // namespace ppl::test
