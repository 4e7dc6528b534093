#include "ppl/Report/Summary.h"

#include "Inference/Diagnostics/Quantile.h"
#include "Inference/Diagnostics/Quantity.h"
#include "Inference/Elements.h"
#include "Report/Csv/DuplicateChains.h"
#include "Report/Notes.h"
#include "Report/Warnings.h"
#include "Tensor/Failure.h"
#include "Tensor/Team.h"
#include "ppl/Tensor/Grad.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace ppl {

using namespace detail;

namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// The chains that keep the most draws when all are cut to one length.
EvenPart evenPart(const Draws &draws) {
  std::vector<int64_t> sizes;
  for (const Draws::Chain &chain : draws.chains())
    sizes.push_back(chain.size());
  std::ranges::sort(sizes, std::greater());
  EvenPart best;
  for (int64_t chains = 1; chains <= std::ssize(sizes); ++chains)
    if (chains * sizes[chains - 1] >= best.chains * best.length)
      best = {chains, sizes[chains - 1]};
  return best;
}

std::string elementName(const Draws &draws, const std::string &site,
                        const std::vector<int64_t> &shape, int64_t element) {
  std::vector<std::string> indices(shape.size());
  for (int64_t axis = std::ssize(shape) - 1; axis >= 0; element /= shape[axis--]) {
    const std::vector<std::string> &labels = draws.labels(site, axis);
    const int64_t index = element % shape[axis];
    indices[axis] = labels.empty() ? std::to_string(index) : labels[index];
  }
  return shape.empty() ? site : fmt::format("{}[{}]", site, fmt::join(indices, ","));
}

/// Sets the moments and the quantiles. Returns whether the values are finite and not all the same.
bool describe(std::vector<double> &values, const std::vector<double> &probabilities,
              Summary::Row &row) {
  // long double's wider exponent keeps the squares of any doubles from overflowing.
  const auto count = static_cast<long double>(values.size());
  long double sum = 0, squares = 0;
  for (double value : values)
    sum += value;
  const bool constant = std::ranges::count(values, values.front()) == std::ssize(values);
  row.mean = constant ? values.front() : static_cast<double>(sum / count);
  for (long double value : values)
    squares += (value - row.mean) * (value - row.mean);
  row.sd = static_cast<double>(std::sqrt(squares / (count - 1)));
  const bool ordered = std::ranges::none_of(values, [](double x) { return std::isnan(x); });
  for (double probability : probabilities)
    row.quantiles.push_back(ordered ? quantileOf(values, probability) : nan);
  return !constant && std::isfinite(row.mean);
}

/// Makes rows one element at a time, so that no site is ever copied.
class RowMaker {
public:
  RowMaker(const Draws &draws, const std::vector<std::string> &names, const EvenPart &checked,
           const std::vector<double> &probabilities)
      : draws_(draws), names_(names), size_(draws.size()), checked_(checked),
        probabilities_(probabilities), scores_(checked.length, checked.chains) {
    for (const std::string &site : names) {
      std::vector<Tensor> &chains = sites_[site];
      for (const Draws::Chain &chain : draws.chains())
        if (chain.size() > 0)
          chains.push_back(constant(
              (chain.values.contains(site) ? chain.values : chain.statistics).given(site)));
    }
  }

  std::vector<Summary::Row> rows() const {
    std::vector<Summary::Row> rows;
    for (const std::string &site : names_) {
      const Shape all = sites_.at(site).front().shape();
      const std::vector<int64_t> shape = all.last(all.rank() - 1).peek();
      for (int64_t i = 0, count = peekCount(Shape(shape)); i < count; ++i)
        rows.push_back({.name = elementName(draws_, site, shape, i), .site = site, .element = i});
    }
    // Together, the threads may take half the memory of the draws, or a few megabytes.
    constexpr int64_t fewMegabytes = int64_t{1} << 22;
    const int64_t bytes = 8 * size_ * (std::ssize(rows) + std::ssize(draws_.statistics()));
    const int64_t threads = std::max(bytes / 2, fewMegabytes) / (Quantity::bytesPerDraw * size_);
    Team(std::max<int64_t>(threads, 1)).run(std::ssize(rows), [&](int64_t i) { fill(rows[i]); });
    return rows;
  }

private:
  /// Copies an element's first `length` draws from each chain that has so many. 0 copies them all.
  void gather(const Summary::Row &row, int64_t length, double *out) const {
    for (const Tensor &chain : sites_.at(row.site)) {
      const Node &node = *rawNode(chain);
      const int64_t size = node.shape[0].peek();
      if (size < length)
        continue;
      const auto taken = static_cast<size_t>(length > 0 ? length : size);
      gatherElement(chain, node.count / size, row.element, {out, taken});
      out += taken;
    }
  }

  void fill(Summary::Row &row) const {
    row.mcse = row.essBulk = row.essTail = row.rHat = nan;
    {
      std::vector<double> values(size_);
      gather(row, 0, values.data());
      if (!describe(values, probabilities_, row) || checked_.length < Quantity::fewestDraws)
        return;
    }
    Series series(checked_.length, checked_.chains);
    gather(row, checked_.length, series.data());
    Quantity quantity(series, scores_);
    row.mcse = quantity.mcseMean();
    row.essBulk = quantity.essBulk();
    row.essTail = quantity.essTail();
    row.rHat = quantity.rHat();
  }

  const Draws &draws_;
  const std::vector<std::string> &names_;
  int64_t size_;
  EvenPart checked_;
  const std::vector<double> &probabilities_;
  NormalScores scores_;
  /// For each site, its draws in each chain that has any.
  std::map<std::string, std::vector<Tensor>> sites_;
};

} // namespace

const Summary::Row &Summary::operator[](const Key &name) const {
  if (auto found = std::ranges::find(rows, name.name, &Row::name); found != rows.end())
    return *found;
  const auto similar =
      std::ranges::find(rows, name.name.substr(0, name.name.find('[')), &Row::site);
  throw Error(ErrorKind::MissingKey,
              fmt::format("the summary has no row '{}'{}", name.name,
                          similar == rows.end()
                              ? ""
                              : fmt::format("; that site's first row is '{}'", similar->name)),
              name.location);
}

bool Summary::has(Warning::Kind kind) const {
  return std::ranges::count(warnings, kind, &Warning::kind) > 0;
}

Summary summary(const Draws &draws, const SummaryOptions &options) {
  for (double probability : options.probabilities)
    if (!(probability >= 0 && probability <= 1))
      throw Error(ErrorKind::BadUsage,
                  fmt::format("the probability of a quantile must be from 0 to 1, but one is {}",
                              probability));
  Summary result{.probabilities = options.probabilities};
  for (const Draws::Chain &chain : draws.chains())
    result.chainSizes.push_back(chain.size());
  // A statistic gets rows only if it is asked for.
  std::vector<std::string> names = draws.sites();
  for (const std::string &name : options.sites) {
    if (draws.size() > 0 && !draws.contains(name))
      throw Error(ErrorKind::MissingKey,
                  fmt::format("there are no draws of '{}'{}", name, suggestNearest(name, names)));
    if (std::ranges::count(names, name) == 0)
      names.push_back(name);
  }
  refuseRepeatedChains(draws.chains(), [](size_t i) { return fmt::format("chain {}", i + 1); });
  const EvenPart checked = evenPart(draws);
  if (draws.size() > 0)
    result.rows = RowMaker(draws, names, checked, result.probabilities).rows();
  // Warnings come from all rows, so that choosing sites cannot hide a fault in another.
  result.warnings = findWarnings(draws, checked, result);
  result.notes = findNotes(draws);
  if (!options.sites.empty()) {
    const std::vector<Summary::Row> every = std::exchange(result.rows, {});
    for (const std::string &site : options.sites)
      std::ranges::copy_if(every, std::back_inserter(result.rows),
                           [&](const Summary::Row &row) { return row.site == site; });
  }
  return result;
}

} // namespace ppl
