#include "Tensor/Avx512Switch.h"

#include <cstdlib>
#include <string_view>

namespace ppl::detail {

bool mayUseAvx512() {
  static const bool allowed = [] {
    const char *setting = secure_getenv("PPL_AVX512");
    return !setting || std::string_view(setting) != "off";
  }();
  return allowed;
}

} // namespace ppl::detail
