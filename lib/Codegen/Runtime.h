#pragma once

#include "Codegen/Math/InlineMath.h"

#include <vector>

namespace ppl::codegen {

/// Every function of pplc that generated code may call.
std::vector<RuntimeSymbol> runtimeSymbols();

} // namespace ppl::codegen
