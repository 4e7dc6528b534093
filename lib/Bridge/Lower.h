#pragma once

#include "Bridge/StatementTree.h"
#include "Tensor/Graph/Recording.h"

namespace ppl::ir {

/// Emits the sites of a recorded model, and what the recording assumed or checked of the data.
/// Unless `strict`, a site whose terms count more than once is marked as meant to.
void lowerSites(Statements statements, const ppl::detail::Recording &recording, bool strict,
                Emitter &emitter);

} // namespace ppl::ir
