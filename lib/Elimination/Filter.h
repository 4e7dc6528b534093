#pragma once

#include "Elimination/FactorGraph.h"

namespace ppl::detail {

/// Splits the logarithm of a graph's sum into a term for each element of each factor, by the chain
/// rule: the log of that factor's expectation, given the factors and the elements before it. For a
/// mixture that is each row's marginal likelihood, and for a hidden Markov model the likelihood of
/// each step given the earlier ones. Scales play no part.
///
/// There is a result for each factor, along its plates. That of a variable's own factor, which must
/// sum to 1 over its states, is undefined.
///
/// `scans` are the plates that are steps, each after those round it. The factors in one lie next to
/// each other, and are taken a step at a time. What the steps hand on must be about variables in
/// the same plates, or else it is an ErrorKind::Unsupported.
std::vector<Named> filterTerms(const FactorGraph &graph, const AxisIds &scans);

} // namespace ppl::detail
