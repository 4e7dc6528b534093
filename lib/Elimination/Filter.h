#pragma once

#include "Elimination/FactorGraph.h"

namespace ppl::detail {

/// Splits the logarithm of a graph's sum into a term for each element of each factor, by the chain
/// rule: the log of that factor's expectation, given the factors and the elements before it. For a
/// mixture that is each row's marginal likelihood, and for a hidden Markov model the likelihood of
/// each step given the earlier ones. Scales play no part.
///
/// There is a result for each factor, along its plates. That of a variable's own factor, which must
/// sum to 1 over its states, is undefined. The graph must have no tracks.
std::vector<Named> filterTerms(const FactorGraph &graph);

} // namespace ppl::detail
