#pragma once

#include <string>
#include <string_view>

namespace ppl::test {

/// What each target defines. It may refuse the bytes with an Error, and in no other way.
void fuzz(std::string_view bytes);

/// The path of a file that holds these bytes until the next call.
std::string fileOf(std::string_view bytes);

} // namespace ppl::test
