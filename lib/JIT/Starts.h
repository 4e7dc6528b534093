#pragma once

// Starting points of a compiled model, found and explained by running its program eagerly.

#include "ppl/JIT/CompiledModel.h"

namespace ppl::detail {

/// A value for each site in the layout. A parameter that turns out invalid on the way is an
/// ErrorKind::BadStart.
Data startingValues(const CompiledModel &model, const Init &init, uint64_t seed);

/// Throws the ErrorKind::BadStart for a point at which the density or its gradient is not finite.
[[noreturn]] void explainNotFinite(const CompiledModel &model, std::span<const double> q);

} // namespace ppl::detail
