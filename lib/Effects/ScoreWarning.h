#pragma once

#include "ppl/Effects/Message.h"

namespace ppl::detail {

/// Warns if the sum of a site's log probability is NaN or +inf.
void checkScore(const Message &site, const Tensor &logProbSum);

} // namespace ppl::detail
