#pragma once

// The plots of a report, each an <svg> element whose size does not grow with the draws. Names are
// plain text.

#include "Report/ChainSeries.h"

#include <span>
#include <string>
#include <vector>

namespace ppl::detail {

/// The style sheet has this many colours, and a plot of chains shows no more than these first ones.
constexpr size_t plottedChains = 8;

/// `divergent` is nonzero at the draws to mark, or empty.
std::string tracePlot(const ChainSeries &series, const ChainSeries &divergent,
                      std::string_view name);
/// A smooth curve for each chain, or bars if the draws are a few whole numbers.
std::string densityPlot(const ChainSeries &series, std::string_view name);
/// For each chain, a histogram of the ranks of its draws among those of all chains.
std::string rankPlot(const ChainSeries &series, std::string_view name);
/// The spread of the energy beside that of its changes from draw to draw.
std::string energyPlot(const ChainSeries &energy);
std::string pairPlot(const ChainSeries &xDraws, const ChainSeries &yDraws,
                     const ChainSeries &divergent, std::string_view xName, std::string_view yName);
/// The estimate at each step, from `first` on, and its running mean.
std::string elboPlot(std::span<const double> elbo, size_t first);

} // namespace ppl::detail
