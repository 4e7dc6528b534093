#pragma once

#include "ppl/Report/Summary.h"

namespace ppl::detail {

/// The draws of one element, chain by chain.
using ChainSeries = std::vector<std::vector<double>>;

/// Empty if the draws have no such site or statistic.
ChainSeries seriesOf(const Draws &draws, const std::string &name, int64_t element = 0);
ChainSeries seriesOf(const Draws &draws, const Summary::Row &row);

/// How far the mean rank of an element's divergent draws is above the middle, from -1/2 to 1/2.
double pullOfDivergences(const ChainSeries &series, const ChainSeries &divergent);

} // namespace ppl::detail
