#pragma once

#include <cstdint>

namespace ppl::ir {

/// The lengths of the data that code leaves open. See --ppl-specialize.
enum class OpenLengths : uint8_t { None, Major, All };

} // namespace ppl::ir
