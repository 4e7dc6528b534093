// The peak memory of sampling, loading and summarising. A sanitizer's allocator has its own.
#ifndef PPL_SANITIZED

#include "Inference/Support.h"
#include "Report/Fixtures.h"

#include <malloc.h>

namespace ppl::test {
namespace {

using PeakMemory = WithFolder;

double statusBytes(const std::string &name) {
  const std::string status = readText("/proc/self/status");
  return 1024 * std::stod(status.substr(status.find(name) + name.size()));
}

/// The most that the process has taken during an action, beyond what it had.
double peakOf(const std::function<void()> &action) {
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << "5";
  const double before = statusBytes("VmRSS:");
  action();
  return statusBytes("VmHWM:") - before;
}

class Wide : public Analytic {
public:
  Wide() : Analytic(normal({1})) {}
  Data constrainRows(const Tensor &points) const override {
    return {{"mu", exp(points * slopes_ / 2000) + 1}};
  }

private:
  Tensor slopes_ = 1.0 * arange(2000);
};

TEST_F(PeakMemory, StaysUnderTwiceTheDraws) {
  if (!(std::ofstream("/proc/self/clear_refs") << "5" << std::flush))
    GTEST_SKIP() << "the peak cannot be reset";
  constexpr double size = 8.0 * 2000 * 2000;
  NutsOptions options{.chains = 2, .threads = 2, .warmup = 50};
  Draws draws;
  EXPECT_LT(peakOf([&] { draws = nuts(Wide(), options); }), 1.6 * size);
  EXPECT_LT(peakOf([&] { reportHtml(draws); }), 0.4 * size);
  draws = {};

  options.retain = false;
  EXPECT_LT(peakOf([&] {
              DrawWriter writer(folder);
              options.sink = writer.sink(options);
              writer.finish(nuts(Wide(), options));
            }),
            0.5 * size);
  EXPECT_LT(peakOf([&] { EXPECT_EQ(summary(loadDraws(folder)).rows.size(), 2000); }), 1.6 * size);
}

} // namespace
} // namespace ppl::test

#endif
