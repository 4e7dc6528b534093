#pragma once

#include "ppl/Effects/Message.h"

namespace ppl::detail {

/// Missing::Skip and Missing::Impute, for an observed site that has yet to be sent.
void skipMissing(Message &site);
void imputeMissing(Message &site);

} // namespace ppl::detail
