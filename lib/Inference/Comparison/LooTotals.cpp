#include "Inference/Comparison/LooTotals.h"

#include "Inference/Comparison/ErrorOfSum.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace ppl::detail {

static std::string warnOfUnreliable(const Loo &loo,
                                    const std::function<std::string(size_t)> &nameOf) {
  constexpr size_t mostNamed = 5;
  auto severity = [&](size_t i) { return std::isnan(loo.paretoK[i]) ? INFINITY : loo.paretoK[i]; };
  std::vector<size_t> worst = loo.unreliable;
  std::ranges::sort(worst, {}, [&](size_t i) { return std::pair(-severity(i), i); });
  worst.resize(std::min(worst.size(), mostNamed));
  std::vector<std::string> names;
  for (size_t i : worst)
    names.push_back(fmt::format("{} (k = {:.2f})", nameOf(i), severity(i)));
  return fmt::format(
      "Pareto k is above {:.2f} for {} of {} observations{} {}. Leaving one of these out changes "
      "the posterior too much for its draws to stand in, so elpd is likely too high. {}",
      loo.kThreshold, loo.unreliable.size(), loo.pointwise.size(),
      worst.size() < loo.unreliable.size() ? ", most of all for" : ":", fmt::join(names, ", "),
      severity(worst[0]) <= 0.7 ? "Take more draws."
                                : "Check them for errors, give the likelihood heavier tails, or "
                                  "fit the model without them and predict them.");
}

void addTotals(Loo &loo, const std::function<std::string(size_t)> &nameOf) {
  loo.elpd = std::accumulate(loo.pointwise.begin(), loo.pointwise.end(), 0.0);
  loo.se = errorOfSum(Eigen::ArrayXd::Map(loo.pointwise.data(), std::ssize(loo.pointwise)));
  if (!loo.unreliable.empty())
    loo.warnings.push_back(warnOfUnreliable(loo, nameOf));
  if (loo.pointwise.size() == 1)
    loo.warnings.emplace_back(
        "There is one observation, so all the data is left out at once and elpd has no standard "
        "error. To leave out one row at a time, observe the rows in a plate, and not as one "
        "event.");
}

} // namespace ppl::detail
