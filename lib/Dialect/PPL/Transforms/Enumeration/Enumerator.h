#pragma once

#include "Bridge/StatementTree.h"

namespace ppl::ir {

/// What to report of the enumerated sites: see --ppl-enumerate. Pointwise instead gives the terms
/// of filterTerms(), for each other site that depends on a state.
enum class Query : uint8_t { None, Marginals, Map, Draw, Pointwise };

/// Sums the enumerated sites out of a model. With no query, the sum is the last statement.
Statements enumerateStatements(Statements statements, Query query = Query::None);

/// The same without the sum and its checks.
Statements queryStatements(Statements statements, Query query);

} // namespace ppl::ir
