#pragma once

// The checks of CompileOptions::strict that read a model's graph. Effects/NameObserver.h has that
// of names.

#include "JIT/Survey/Survey.h"

namespace ppl::detail {

/// Refuses a site whose terms would count more than once, and words that serve as numbers.
void checkStrictly(const Survey &survey);

/// Throws ErrorKind::BadData if a column of labels in no stated order is used as a number or a
/// rank, or if two columns that number their labels differently index one axis.
void checkWords(const Survey &survey);

/// Warns of a latent site under whose name the data has an entry that the model does not read.
void warnOfUnobserved(const Survey &survey);

} // namespace ppl::detail
