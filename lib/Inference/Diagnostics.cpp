#include "ppl/Inference/Diagnostics.h"

#include "Inference/Quantile.h"
#include "Inference/Series.h"
#include "Tensor/Team.h"

#include <boost/math/special_functions/erf.hpp>

#include <numbers>

namespace ppl {
namespace {

using namespace detail;
using Eigen::Index;

/// Values with their positions in a Series, in increasing order.
using Sorted = std::vector<std::pair<double, Index>>;
constexpr auto byValue = [](const auto &a, const auto &b) { return a.first < b.first; };

/// The normal scores of `count` draws. Entry i is for the rank i / 2, from 0: ties share a mean.
std::vector<double> normalScores(Index count) {
  constexpr boost::math::policies::policy<boost::math::policies::promote_double<false>> inDoubles;
  std::vector<double> scores(2 * count - 1);
  for (Index i = 0; i < count - 1; ++i) {
    const double level = (static_cast<double>(i) / 2 + 0.625) / (static_cast<double>(count) + 0.25);
    scores[i] = -std::numbers::sqrt2 * boost::math::erfc_inv(2 * level, inDoubles);
    scores[scores.size() - 1 - i] = -scores[i];
  }
  return scores;
}

double quantile(const Series &chains, double level) {
  std::vector<double> values(chains.data(), chains.data() + chains.size());
  return detail::quantileOf(values, level);
}

/// The diagnostics of one number, which share one sort.
class Quantity {
public:
  Quantity(const Series &chains, const std::vector<double> &scores)
      : chains_(chains), scores_(scores), halves_(splitChains(chains)) {}

  double essBulk() { return effectiveSize(normalized()); }

  double essTail() {
    auto below = [&](double level) {
      return effectiveSize((halves_ <= quantile(chains_, level)).cast<double>());
    };
    return std::min(below(0.05), below(0.95));
  }

  double mcseMean() { return std::sqrt(variance(chains_) / effectiveSize(halves_)); }

  // By the delta method, from the error of the mean squared deviation.
  double mcseSd() {
    const Series shifted = chains_ - chains_(0, 0);
    const Series squares = (shifted - shifted.mean()).square();
    const double spread = (squares - squares.mean()).square().mean();
    return std::sqrt(spread / effectiveSize(splitChains(squares)) / squares.mean() / 4);
  }

  double rHat() {
    if (chains_.cols() < 2)
      return NAN;
    const double bulk = scaleReduction(normalized());
    // The distances from the median are two sorted runs, one of them backwards.
    Sorted runs = sorted_;
    const auto middle = runs.begin() + std::ssize(runs) / 2;
    const double median = (middle[-1].first + middle[0].first) / 2;
    if (!std::isfinite(median))
      return bulk;
    for (auto &[value, position] : runs)
      value = std::abs(value - median);
    Sorted folded(runs.size());
    std::merge(std::reverse_iterator(middle), runs.rend(), middle, runs.end(), folded.begin(),
               byValue);
    return std::max(bulk, scaleReduction(scoresOf(folded)));
  }

private:
  Series scoresOf(const Sorted &sorted) const {
    Series scores(halves_.rows(), halves_.cols());
    for (size_t first = 0, end = 0; first < sorted.size(); first = end) {
      while (end < sorted.size() && sorted[end].first == sorted[first].first)
        ++end;
      for (size_t tied = first; tied < end; ++tied)
        scores(sorted[tied].second) = scores_[first + end - 1];
    }
    return scores;
  }

  const Series &normalized() {
    if (sorted_.empty()) {
      sorted_.reserve(halves_.size());
      for (Index i = 0; i < halves_.size(); ++i)
        sorted_.emplace_back(halves_(i), i);
      std::sort(sorted_.begin(), sorted_.end(), byValue);
      normalized_ = scoresOf(sorted_);
    }
    return normalized_;
  }

  const Series &chains_;
  const std::vector<double> &scores_;
  Series halves_;
  Sorted sorted_;
  Series normalized_;
};

using Statistic = double (Quantity::*)();

/// A tensor for each statistic, with the shape of one draw.
std::vector<Tensor> compute(const Tensor &draws, const std::vector<Statistic> &statistics) {
  constexpr Index fewestDraws = 4;
  if (draws.rank() < 2)
    throw Error(ErrorKind::ShapeMismatch,
                "a diagnostic needs draws as [chain, draw, ...], but the shape is " +
                    draws.shape().str());
  const Index chains = draws.size(0), length = draws.size(1);
  const Shape shape = draws.shape().last(draws.rank() - 2);
  const Index elements = shape.numel();
  std::vector results(statistics.size(), std::vector<double>(elements, NAN));
  if (chains > 0 && length >= fewestDraws) {
    const std::vector<double> values = draws.toVector();
    const std::vector<double> scores = normalScores(length / 2 * 2 * chains);
    Team().run(elements, [&](Index i) {
      Series series(length, chains);
      for (Index draw = 0; draw < series.size(); ++draw)
        series(draw) = values[draw * elements + i];
      if (series.hasNaN())
        return;
      Quantity quantity(series, scores);
      for (size_t which = 0; which < statistics.size(); ++which)
        results[which][i] = (quantity.*statistics[which])();
    });
  }
  std::vector<Tensor> tensors;
  for (const std::vector<double> &result : results)
    tensors.push_back(tensor(result, shape));
  return tensors;
}

int64_t countAtLeast(const Draws::Chain &chain, const std::string &statistic, int least) {
  if (!chain.statistics.contains(statistic))
    return 0;
  return std::ranges::count_if(chain.statistics.given(statistic).toVector(),
                               [&](double value) { return value >= least; });
}

} // namespace

Tensor rHat(const Tensor &draws) { return compute(draws, {&Quantity::rHat})[0]; }
Tensor essBulk(const Tensor &draws) { return compute(draws, {&Quantity::essBulk})[0]; }
Tensor essTail(const Tensor &draws) { return compute(draws, {&Quantity::essTail})[0]; }
Tensor mcseMean(const Tensor &draws) { return compute(draws, {&Quantity::mcseMean})[0]; }
Tensor mcseSd(const Tensor &draws) { return compute(draws, {&Quantity::mcseSd})[0]; }

Diagnostics diagnose(const Tensor &draws) {
  const std::vector<Tensor> all =
      compute(draws, {&Quantity::essBulk, &Quantity::essTail, &Quantity::mcseMean,
                      &Quantity::mcseSd, &Quantity::rHat});
  return {all[0], all[1], all[2], all[3], all[4]};
}

Tensor eBfmi(const Tensor &energy) {
  if (energy.rank() != 2)
    throw Error(ErrorKind::ShapeMismatch,
                "E-BFMI needs energies as [chain, draw], but the shape is " + energy.shape().str());
  const Index chains = energy.size(0), length = energy.size(1);
  const Series series = Series::Map(energy.toVector().data(), length, chains);
  std::vector<double> fractions(chains, NAN);
  for (Index i = 0; i < chains && length > 1; ++i) {
    const auto chain = series.col(i);
    fractions[i] =
        (chain.tail(length - 1) - chain.head(length - 1)).square().mean() / variance(chain);
  }
  return tensor(fractions);
}

int64_t countDivergences(const Draws &draws) {
  int64_t count = 0;
  for (const Draws::Chain &chain : draws.chains())
    count += countAtLeast(chain, "divergent__", 1);
  return count;
}

int64_t countSaturatedTrees(const Draws &draws) {
  int64_t count = 0;
  for (const Draws::Chain &chain : draws.chains())
    if (chain.maxTreeDepth > 0)
      count += countAtLeast(chain, "treedepth__", chain.maxTreeDepth);
  return count;
}

} // namespace ppl
