#pragma once

// Builds the built-in distributions, constraints and transforms from their descriptions.
//
// Arguments may come in any order. An int64_t stands for a tensor, and either stands for a size.
// An unknown name, or an argument that is missing, repeated, unknown or of the wrong type, throws
// ErrorKind::BadProgram.

#include "ppl/Distributions/Description.h"

namespace ppl::detail {

Distribution makeDistribution(const Description &description);
Constraint makeConstraint(const Description &description);
Transform makeTransform(const Description &description);

/// The names that each of the three functions above knows, in alphabetical order.
const std::vector<std::string> &distributionNames();
const std::vector<std::string> &constraintNames();
const std::vector<std::string> &transformNames();

bool isRegisteredDistribution(std::string_view name);
bool isRegisteredConstraint(std::string_view name);
bool isRegisteredTransform(std::string_view name);

} // namespace ppl::detail
