#pragma once

#include "Bridge/Emitter.h"

namespace ppl::ir {

/// Reads a distribution from an option, such as `Independent(base=Normal(loc=m:1, scale=2),
/// dims=1)`. An argument is a number, a [shape], a call, or the key of an entry of reals with its
/// rank, which is 0 if none is given. Entries are declared with the emitter.
Distribution parseDistribution(std::string_view text, Emitter &emitter);

} // namespace ppl::ir
