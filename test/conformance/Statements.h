#pragma once

#include "Environment.h"
#include "ppl/Effects/Trace.h"

namespace ppl::conformance {

/// What each `trace` handler has recorded, by the handler's name.
using InnerTraces = std::map<std::string, Trace>;

/// Runs a list of statements once, under `handlers`, which are listed innermost first. The result
/// is that of the last `return`, or undefined. `innerTraces` may be null.
Tensor runStatements(const Json &statements, std::span<const Json> handlers, const Data &inputs,
                     InnerTraces *innerTraces);

} // namespace ppl::conformance
