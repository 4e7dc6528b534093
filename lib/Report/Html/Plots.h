#pragma once

// The plots of a report, each an <svg> element whose size does not grow with the draws. Names are
// plain text.

#include <span>
#include <string>
#include <vector>

namespace ppl::detail {

/// The draws of one number, by chain.
using Series = std::vector<std::vector<double>>;

/// The style sheet has this many colours, and a plot of chains shows no more than these first ones.
constexpr size_t plottedChains = 8;

/// `divergent` is nonzero at the draws to mark, or empty.
std::string tracePlot(const Series &series, const Series &divergent, std::string_view name);
/// A smooth curve for each chain, or bars if the draws are a few whole numbers.
std::string densityPlot(const Series &series, std::string_view name);
/// For each chain, a histogram of the ranks of its draws among those of all chains.
std::string rankPlot(const Series &series, std::string_view name);
/// The spread of the energy beside that of its changes from draw to draw.
std::string energyPlot(const Series &energy);
std::string pairPlot(const Series &xDraws, const Series &yDraws, const Series &divergent,
                     std::string_view xName, std::string_view yName);
/// The estimate at each step, from `first` on, and its running mean.
std::string elboPlot(std::span<const double> elbo, size_t first);

} // namespace ppl::detail
