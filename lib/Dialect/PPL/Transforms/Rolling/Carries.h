#pragma once

#include "Dialect/PPL/Transforms/Rolling/Generalizer.h"

namespace ppl::ir {

/// Chooses where one step of a loop ends and the next begins, so that it carries the fewest
/// numbers. `roots` are the columns that the steps must give.
///
/// Each result is a column that a step should compute for later ones. It lacks its last element if
/// only the step after the loop would have read that. This is advice, which a Generalizer checks.
std::vector<Column> chooseCarried(const std::vector<Column> &roots);

} // namespace ppl::ir
