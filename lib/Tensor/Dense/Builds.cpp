#include "Tensor/Dense/Builds.h"

#include "Tensor/Avx512Switch.h"

namespace ppl::detail::dense {

static size_t countSupported() {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                __builtin_cpu_supports("avx512vl");
    return wide && mayUseAvx512() ? 3 : 2;
  }
#endif
  return 1;
}

std::span<const Build *const> supportedBuilds() {
  static constexpr const Build *all[] = {&baseline, &avx2, &avx512};
  static const size_t count = countSupported();
  return {all, count};
}

} // namespace ppl::detail::dense
