#pragma once

// Combining requirements with masks and with densities.

#include "ppl/Distributions/Distribution.h"

namespace ppl::detail {

/// Makes each requirement hold wherever the batch-shaped boolean `mask`, if defined, is false.
std::vector<Requirement> excuse(std::vector<Requirement> requirements, const Tensor &mask);
/// The requirements of a distribution whose last `dims` batch axes move into the event.
std::vector<Requirement> intoEvent(std::vector<Requirement> requirements, int64_t dims);
std::vector<Requirement> concatenate(std::vector<Requirement> a, const std::vector<Requirement> &b);

/// Where `condition` and all the requirements hold, by batch. An undefined tensor, given or
/// returned, stands for a condition that is known to hold.
Tensor conjunction(const std::vector<Requirement> &requirements, Tensor condition = {});
/// The density where the condition holds, and -inf elsewhere.
Tensor guarded(const Tensor &condition, const Tensor &logDensity);
/// The density of a distribution with valid parameters, at a finite value that may lie outside its
/// support.
Tensor logDensityAnywhere(const Distribution &distribution, const Tensor &value);
/// The log probability of a tail of a distribution with valid parameters, at any real value.
Tensor logTailAnywhere(const Distribution &distribution, const Tensor &value, Tail tail);
/// log P(from < X <= to), likewise, for from <= to.
Tensor logMassBetween(const Distribution &distribution, const Tensor &from, const Tensor &to);

} // namespace ppl::detail
