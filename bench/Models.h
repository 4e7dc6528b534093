#pragma once

#include "ppl/Data/Data.h"

#include <map>

namespace ppl::bench {

using ModelFunction = void (*)(const Data &);

/// The benchmark models by name.
const std::map<std::string, ModelFunction> &models();

} // namespace ppl::bench
