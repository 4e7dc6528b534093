#pragma once

#include "ppl/Inference/Draws.h"

namespace ppl::detail {

/// See Summary::notes.
std::vector<std::string> findNotes(const Draws &draws);

} // namespace ppl::detail
