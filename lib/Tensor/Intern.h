#pragma once

#include <string_view>

namespace ppl::detail {

/// A copy of a text for messages, which lasts until the process ends. Equal texts share one. Once
/// the copies fill 8 MB, a new text gets a stand-in, so that a long run does not grow for ever.
const char *intern(std::string_view text);

} // namespace ppl::detail
