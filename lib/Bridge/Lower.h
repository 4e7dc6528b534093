#pragma once

#include "Bridge/StatementTree.h"
#include "Tensor/Recording.h"

namespace ppl::ir {

/// Emits the sites of a recorded model, and what the recording assumed or checked of the data.
/// Unless `strict`, scales and masks may add elements to a site.
void lowerSites(Statements statements, const ppl::detail::Recording &recording, bool strict,
                Emitter &emitter);

} // namespace ppl::ir
