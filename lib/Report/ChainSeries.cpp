#include "Report/ChainSeries.h"

#include "Inference/Elements.h"
#include "ppl/Tensor/Grad.h"

#include <algorithm>

namespace ppl::detail {

ChainSeries seriesOf(const Draws &draws, const std::string &name, int64_t element) {
  ChainSeries series;
  if (!draws.contains(name))
    return series;
  for (const Draws::Chain &chain : draws.chains()) {
    series.emplace_back();
    if (chain.size() > 0) {
      const Tensor all =
          constant((chain.values.contains(name) ? chain.values : chain.statistics).given(name));
      series.back().resize(chain.size());
      gatherElement(all, nodeOf(all).count / chain.size(), element, series.back());
    }
  }
  return series;
}

ChainSeries seriesOf(const Draws &draws, const Summary::Row &row) {
  return seriesOf(draws, row.site, row.element);
}

double pullOfDivergences(const ChainSeries &series, const ChainSeries &divergent) {
  std::vector<double> all, marked;
  for (size_t chain = 0; chain < divergent.size(); ++chain)
    for (size_t draw = 0; draw < divergent[chain].size(); ++draw) {
      all.push_back(series[chain][draw]);
      if (divergent[chain][draw] != 0)
        marked.push_back(all.back());
    }
  if (marked.empty())
    return 0;
  std::ranges::sort(all);
  double ranks = 0;
  for (double value : marked) {
    const auto tied = std::ranges::equal_range(all, value);
    ranks += static_cast<double>(tied.begin() - all.begin()) + static_cast<double>(tied.size()) / 2;
  }
  return ranks / static_cast<double>(marked.size() * all.size()) - 0.5;
}

} // namespace ppl::detail
