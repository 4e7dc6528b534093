#pragma once

#include "Model/FitFacts.h"

namespace ppl::detail {

/// New data in the terms of a fit. A table numbers its own labels, so here each label that the fit
/// had gets back the index that it had, and new ones follow. The counts of the labels, and entries
/// with an element for each, are brought in line, and a matrix that the fit made of columns is made
/// again.
Data relabel(Data data, const FitFacts &fit);

} // namespace ppl::detail
