#pragma once

#include "Dialect/PPL/IR/Statements.h"

namespace ppl::ir {

/// Why the terms of a sample site or a factor would count more than once, and what to do, if they
/// would. That is so if a scale or a mask adds elements, if the site is in a plate and has an axis
/// that is no plate's, or if a plate repeats a sum over its own elements. The last two are judged
/// by the numbers that the sizes have now, so the verifier cannot see them.
std::optional<std::string> findRepeats(const Site &site);

} // namespace ppl::ir
