#pragma once

#include "Bridge/StatementTree.h"

namespace ppl::ir {

/// What to report of the enumerated sites. See --ppl-enumerate.
enum class Query : uint8_t { None, Marginals, Map, Draw };

/// Sums the enumerated sites out of a model.
Statements enumerateStatements(Statements statements, Query query = Query::None);

} // namespace ppl::ir
