#pragma once

#include "ppl/JIT/Model.h"

namespace ppl::detail {

/// Lets a model that is written for one value of each site run under enumerate(), whose values have
/// further axes. The model sees placeholders, and what it gives each site is batched over those
/// axes. So it works only while it is recorded. A site draws the same noise for all their values.
Model broadcasting(Model model);

} // namespace ppl::detail
