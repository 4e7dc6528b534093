#pragma once

#include "ppl/Effects/Message.h"

namespace ppl::detail {

/// Whether each event of the value has a NaN.
Tensor findGaps(const Distribution &fn, const Tensor &value);

/// Missing::Skip and Missing::Impute, for an observed site that has yet to be sent.
void skipMissing(Message &site);
void imputeMissing(Message &site);

} // namespace ppl::detail
