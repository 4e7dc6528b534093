#pragma once

#include "Protocol.h"
#include "ppl/Effects/Trace.h"

namespace ppl::conformance {

/// An array with a record for each sample and param site but the index sites of plates.
void writeSiteRecords(Writer &writer, const Trace &trace);

} // namespace ppl::conformance
