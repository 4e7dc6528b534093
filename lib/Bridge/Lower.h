#pragma once

#include "Bridge/Emitter.h"
#include "Tensor/Recording.h"

namespace ppl::ir {

/// Emits the sites of a recorded model, and what the recording assumed or checked of the data.
/// Unless `strict`, scales and masks may add elements to a site.
void lowerSites(std::vector<Site> sites, const ppl::detail::Recording &recording, bool strict,
                Emitter &emitter);

} // namespace ppl::ir
