#pragma once

// Data on its way into the compiler.

#include "ppl/Data/Data.h"

#include <map>

namespace ppl::detail {

/// The entries of `data`, as a Recording takes them.
std::map<std::string, Tensor> entriesOf(const Data &data);

/// Whether `data` has these distinct keys and no others. C++ can ask what keys there are without a
/// recording's knowledge, so a trace speaks only for data that has the same.
bool hasKeys(const Data &data, const std::vector<std::string> &keys);

/// Compiled code takes the numbers of its data, as Tensor::item() does. This tells the recording of
/// any model that is being traced round the call.
const Data &revealed(const Data &data);

} // namespace ppl::detail
