#include "Inference/Diagnostics/Quantity.h"

#include "Inference/Diagnostics/Quantile.h"

#include <boost/math/special_functions/erf.hpp>

#include <numbers>

namespace ppl::detail {
namespace {

using Eigen::Index;

/// Values with their positions in a Series, in increasing order.
using Sorted = std::vector<std::pair<double, Index>>;
constexpr auto byValue = [](const auto &a, const auto &b) { return a.first < b.first; };

double quantile(const Series &chains, double level) {
  std::vector<double> values(chains.data(), chains.data() + chains.size());
  return quantileOf(values, level);
}

void setScores(const Sorted &sorted, const NormalScores &scores, Series &out) {
  for (size_t first = 0, end = 0; first < sorted.size(); first = end) {
    while (end < sorted.size() && sorted[end].first == sorted[first].first)
      ++end;
    for (size_t tied = first; tied < end; ++tied)
      out(sorted[tied].second) = scores[first + end - 1];
  }
}

/// Replaces each value by its distance from the median. Returns false if that is not finite.
bool fold(Sorted &sorted) {
  const auto middle = sorted.begin() + std::ssize(sorted) / 2;
  const double median = (middle[-1].first + middle[0].first) / 2;
  if (!std::isfinite(median))
    return false;
  for (auto &[value, position] : sorted)
    value = std::abs(value - median);
  // The distances are two sorted runs, the first of them backwards.
  const Sorted below(std::reverse_iterator(middle), sorted.rend());
  auto out = sorted.begin(), above = middle;
  for (const auto &entry : below) {
    while (above != sorted.end() && byValue(*above, entry))
      *out++ = *above++;
    *out++ = entry;
  }
  return true;
}

} // namespace

NormalScores::NormalScores(Index length, Index chains) : lower_(length / 2 * 2 * chains) {
  constexpr boost::math::policies::policy<boost::math::policies::promote_double<false>> inDoubles;
  const auto count = static_cast<double>(lower_.size());
  for (size_t i = 0; i + 1 < lower_.size(); ++i) {
    const double level = (static_cast<double>(i) / 2 + 0.625) / (count + 0.25);
    lower_[i] = -std::numbers::sqrt2 * boost::math::erfc_inv(2 * level, inDoubles);
  }
}

double Quantity::essTail() {
  auto below = [&](double level) {
    const double limit = quantile(chains_, level);
    Series halves = splitChains(chains_);
    halves = (halves <= limit).cast<double>();
    return effectiveSize(halves);
  };
  return std::min(below(0.05), below(0.95));
}

double Quantity::mcseMean() {
  return std::sqrt(variance(chains_) / effectiveSize(splitChains(chains_)));
}

// The error of the sd follows by the delta method from that of the mean squared deviation.
double Quantity::mcseSd() {
  const Series shifted = chains_ - chains_(0, 0);
  const Series squares = (shifted - shifted.mean()).square();
  const double spread = (squares - squares.mean()).square().mean();
  return std::sqrt(spread / effectiveSize(splitChains(squares)) / squares.mean() / 4);
}

const Quantity::Ranked &Quantity::ranked() {
  if (ranked_)
    return *ranked_;
  Series scores = splitChains(chains_);
  double tail = -HUGE_VAL;
  {
    Sorted sorted;
    sorted.reserve(scores.size());
    for (Index i = 0; i < scores.size(); ++i)
      sorted.emplace_back(scores(i), i);
    std::sort(sorted.begin(), sorted.end(), byValue);
    setScores(sorted, scores_, scores);
    if (chains_.cols() > 1 && fold(sorted)) {
      Series folded(scores.rows(), scores.cols());
      setScores(sorted, scores_, folded);
      tail = scaleReduction(folded);
    }
  }
  return ranked_.emplace(Ranked{effectiveSize(scores),
                                chains_.cols() > 1 ? std::max(scaleReduction(scores), tail) : NAN});
}

} // namespace ppl::detail
