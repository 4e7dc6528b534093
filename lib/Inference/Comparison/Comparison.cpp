#include "Inference/Comparison/ErrorOfSum.h"
#include "ppl/Inference/Loo.h"

#include <fmt/format.h>

#include <algorithm>
#include <ostream>

namespace ppl {
namespace {

using namespace detail;
using Eigen::ArrayXd;
using Eigen::Index;
using Fits = std::vector<std::pair<std::string, Loo>>;

void checkComparable(const Fits &fits) {
  if (fits.empty())
    throw Error(ErrorKind::BadUsage, "there are no fits to compare");
  for (auto fit = fits.begin(); fit != fits.end(); ++fit) {
    const auto &[name, loo] = *fit;
    if (loo.pointwise.empty())
      throw Error(ErrorKind::BadUsage, fmt::format("the fit '{}' has no observations", name));
    for (const auto &[earlierName, earlier] : std::span(fits.begin(), fit)) {
      if (name == earlierName)
        throw Error(ErrorKind::BadUsage, fmt::format("two fits are named '{}'", name));
      if (loo.pointwise.size() != earlier.pointwise.size())
        throw Error(ErrorKind::BadUsage,
                    fmt::format("the fit '{}' has {} observations and '{}' has {}, but only fits "
                                "of the same observations can be compared",
                                earlierName, earlier.pointwise.size(), name, loo.pointwise.size()));
      if (!loo.observations.empty() && !earlier.observations.empty() &&
          loo.observations != earlier.observations)
        throw Error(ErrorKind::BadUsage,
                    fmt::format("the fits '{}' and '{}' observe different values, but only fits of "
                                "the same observations, in one order and on one scale, can be "
                                "compared",
                                earlierName, name));
    }
  }
}

/// The weights of the mixture with the highest sum of log densities (Yao, Vehtari, Simpson and
/// Gelman 2018), from those of each observation (a row) under each fit (a column). The sum is
/// concave, so each move shifts weight from the fit of least slope to that of most, while it rises.
ArrayXd stackingWeights(const Eigen::ArrayXXd &logDensities) {
  constexpr int mostMoves = 1000, halvings = 40;
  const Eigen::ArrayXXd densities =
      (logDensities.colwise() - logDensities.rowwise().maxCoeff()).exp();
  ArrayXd weights = ArrayXd::Constant(densities.cols(), 1 / static_cast<double>(densities.cols()));
  for (int move = 0; move < mostMoves; ++move) {
    const ArrayXd mixture = densities.matrix() * weights.matrix();
    const ArrayXd slopes = (densities.colwise() / mixture).colwise().mean();
    Index from = 0, to = 0;
    if (slopes.maxCoeff(&to) - (weights > 0).select(slopes, INFINITY).minCoeff(&from) < 1e-9)
      break;
    const ArrayXd change = densities.col(to) - densities.col(from);
    auto rises = [&](double shift) {
      return (change / (mixture + shift * change).max(0)).sum() > 0;
    };
    double low = rises(weights[from]) ? weights[from] : 0, high = weights[from];
    for (int i = 0; i < halvings && low < high; ++i)
      (rises((low + high) / 2) ? low : high) = (low + high) / 2;
    weights[from] -= low;
    weights[to] += low;
  }
  return weights;
}

} // namespace

Comparison compare(const Fits &fits) {
  checkComparable(fits);
  Eigen::ArrayXXd pointwise(fits[0].second.pointwise.size(), fits.size());
  for (Index i = 0; i < pointwise.cols(); ++i)
    pointwise.col(i) = ArrayXd::Map(fits[i].second.pointwise.data(), pointwise.rows());
  const ArrayXd weights = stackingWeights(pointwise);
  const Index best =
      std::ranges::max_element(fits, {}, [](const auto &fit) { return fit.second.elpd; }) -
      fits.begin();

  Comparison result;
  for (Index i = 0; i < pointwise.cols(); ++i) {
    const auto &[name, loo] = fits[i];
    result.rows.push_back({name, loo.elpd, loo.se, loo.pLoo, loo.elpd - fits[best].second.elpd,
                           errorOfSum(pointwise.col(i) - pointwise.col(best)), weights[i]});
    for (const std::string &warning : loo.warnings)
      result.warnings.push_back(fmt::format("In '{}': {}", name, warning));
  }
  std::ranges::sort(result.rows, {},
                    [](const Comparison::Row &row) { return std::pair(-row.elpd, row.name); });
  return result;
}

const Comparison::Row &Comparison::operator[](const Key &name) const {
  const auto found = std::ranges::find(rows, name.name, &Row::name);
  if (found == rows.end())
    throw Error(ErrorKind::MissingKey, fmt::format("no fit is named '{}'", name.name),
                name.location);
  return *found;
}

std::string Comparison::str() const {
  size_t width = 1;
  for (const Row &row : rows)
    width = std::max(width, row.name.size());
  std::string text = fmt::format("{:{}} {:>10} {:>8} {:>10} {:>8} {:>8} {:>7}\n", "", width,
                                 "elpd_diff", "se_diff", "elpd_loo", "se", "p_loo", "weight");
  for (const Row &row : rows)
    text +=
        fmt::format("{:{}} {:10.2f} {:8.2f} {:10.2f} {:8.2f} {:8.2f} {:7.2f}\n", row.name, width,
                    row.difference, row.differenceSe, row.elpd, row.se, row.pLoo, row.weight);
  for (const std::string &warning : warnings)
    text += "Warning: " + warning + "\n";
  return text;
}

std::ostream &operator<<(std::ostream &stream, const Comparison &comparison) {
  return stream << comparison.str();
}

} // namespace ppl
