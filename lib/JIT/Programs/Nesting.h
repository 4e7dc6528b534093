#pragma once

#include <string_view>

namespace ppl::detail {

/// Throws ErrorKind::TooLarge if IR text passes limits::nesting. MLIR's parser, printer and walks
/// recurse on its depth with no check of their own. Returns about how many tokens it has. Bytecode
/// is not checked, and each byte of it counts as one.
size_t checkNesting(std::string_view text, std::string_view source);

} // namespace ppl::detail
