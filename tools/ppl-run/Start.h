#pragma once

#include "ppl/Model/Density.h"

#include <string>

namespace ppl::run {

/// `init` after the arguments of --init. Each is uniform, prior, median, a radius or a file.
Init parseInit(const std::vector<std::string> &arguments, Init init = {});

} // namespace ppl::run
