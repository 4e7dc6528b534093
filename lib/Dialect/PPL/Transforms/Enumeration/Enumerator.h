#pragma once

#include "Bridge/StatementTree.h"
#include "Elimination/FactorGraph.h"

namespace ppl::ir {

/// What to report of the enumerated sites. See --ppl-enumerate.
enum class Query : uint8_t { None, Marginals, Map, Draw };

/// Sums the enumerated sites out of a model.
Statements enumerateStatements(Statements statements, Query query = Query::None);

/// The graph of that sum. Its factors are the terms that depend on a state, in order.
ppl::detail::FactorGraph factorGraphOf(Statements statements);

} // namespace ppl::ir
