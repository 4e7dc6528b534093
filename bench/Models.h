#pragma once

#include "ppl/Data/Data.h"

#include <map>

namespace ppl::bench {

using ModelFunction = void (*)(const Data &);
using ModelTable = std::map<std::string, ModelFunction>;

/// The benchmark models by name.
const ModelTable &models();

/// The models of each file in models/.
ModelTable biology();
ModelTable curves();
ModelTable dynamics();
ModelTable everyday();
ModelTable fields();
ModelTable funnels();
ModelTable hierarchies();
ModelTable mixtures();
ModelTable posteriors();
ModelTable regressions();
ModelTable series();
ModelTable studies();
ModelTable untuned();

} // namespace ppl::bench
