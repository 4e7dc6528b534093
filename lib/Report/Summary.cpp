#include "ppl/Report/Summary.h"

#include "Inference/Quantile.h"
#include "Report/Warnings.h"
#include "ppl/Inference/Diagnostics.h"
#include "ppl/Tensor/Shaping.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace ppl {

namespace {

constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// The chains that keep the most draws when all are cut to one length, cut to it.
Draws evenPart(const Draws &draws) {
  int64_t length = 0, most = 0;
  for (const Draws::Chain &candidate : draws.chains()) {
    const int64_t kept =
        candidate.size() * std::ranges::count_if(draws.chains(), [&](const Draws::Chain &chain) {
          return chain.size() >= candidate.size();
        });
    if (kept > most) {
      most = kept;
      length = candidate.size();
    }
  }
  std::vector<Draws::Chain> chains;
  for (const Draws::Chain &chain : draws.chains())
    if (chain.size() >= length) {
      chains.push_back(chain);
      if (chain.size() > length)
        for (Data *part : {&chains.back().values, &chains.back().statistics})
          for (const Data whole = *part; const std::string &name : whole.keys())
            part->set(name, slice(whole.given(name), 0, 0, length));
    }
  return Draws(std::move(chains));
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
  // The wider exponent keeps the squares of any doubles from overflowing.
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
    row.quantiles.push_back(ordered ? detail::quantileOf(values, probability) : nan);
  return !constant && std::isfinite(row.mean);
}

void addRows(const Draws &draws, const Draws &checked, const std::string &site, Summary &summary) {
  const Tensor pooled = draws.pooled(site);
  const std::vector<int64_t> shape = pooled.shape().last(pooled.rank() - 1).peek();
  const std::vector<double> all = pooled.toVector();
  if (all.empty())
    return;
  const Diagnostics found = diagnose(checked[site]);
  const std::vector<double> mcse = found.mcseMean.toVector(), bulk = found.essBulk.toVector(),
                            tail = found.essTail.toVector(), rHat = found.rHat.toVector();
  std::vector<double> values(draws.size());
  const size_t elements = all.size() / values.size();
  for (size_t i = 0; i < elements; ++i) {
    for (size_t draw = 0; draw < values.size(); ++draw)
      values[draw] = all[draw * elements + i];
    Summary::Row row{.site = site, .element = static_cast<int64_t>(i)};
    row.name = elementName(draws, site, shape, row.element);
    const bool varies = describe(values, summary.probabilities, row);
    row.mcse = varies ? mcse[i] : nan;
    row.essBulk = varies ? bulk[i] : nan;
    row.essTail = varies ? tail[i] : nan;
    row.rHat = varies ? rHat[i] : nan;
    summary.rows.push_back(std::move(row));
  }
}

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
  const Draws checked = evenPart(draws);
  if (draws.size() > 0)
    for (const std::string &site : options.sites.empty() ? Names(draws.sites()) : options.sites)
      addRows(draws, checked, site, result);
  result.warnings = detail::findWarnings(draws, checked, result.rows);
  return result;
}

} // namespace ppl
