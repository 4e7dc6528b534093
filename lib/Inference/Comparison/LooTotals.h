#pragma once

#include "ppl/Inference/Loo.h"

namespace ppl::detail {

/// Sets the elpd, its error and the warnings of a Loo that has the scores of all its observations.
void addTotals(Loo &loo, const std::function<std::string(size_t)> &nameOf);

} // namespace ppl::detail
