#pragma once

#include "JIT/Survey/AxisClasses.h"
#include "Model/FitFacts.h"

namespace ppl::detail {

/// What a fit of the surveyed model must remember.
FitFacts factsOf(const Survey &survey, const AxisClasses &axes);

/// The label in each row of a column, or nothing if the data has no such column of labels.
std::vector<std::string> labelsOfRows(const Data &data, const std::string &key);

/// The enumerated sites that belong to no row: those in no plate and no scan on which a site with
/// several rows depends, or else most of the observed sites. That leaves out the states of a chain
/// that is written as a C++ loop, each of which has an observation of its own.
std::vector<std::string> findSharedSites(const Survey &survey);

} // namespace ppl::detail
