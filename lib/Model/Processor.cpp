#include "Model/Processor.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace ppl::detail {

std::vector<CpuFeature> cpuFeatures() {
#ifdef __x86_64__
  struct Leaf {
    explicit Leaf(unsigned number) { __get_cpuid_count(number, 0, &eax, &ebx, &ecx, &edx); }
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  };
  const unsigned basic = Leaf(1).ecx, structured = Leaf(7).ebx, extended = Leaf(0x80000001).ecx;
  auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };

  // XCR0 has a bit for each part of the registers that the operating system saves.
  unsigned saved = 0;
  if (has(basic, bit_OSXSAVE))
    asm volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  const bool ymm = has(saved, 0x06), zmm = has(saved, 0xe6);

  return {{"sse3", has(basic, bit_SSE3)},
          {"ssse3", has(basic, bit_SSSE3)},
          {"sse4.1", has(basic, bit_SSE4_1)},
          {"sse4.2", has(basic, bit_SSE4_2)},
          {"popcnt", has(basic, bit_POPCNT)},
          {"avx", ymm && has(basic, bit_AVX)},
          {"avx2", ymm && has(structured, bit_AVX2)},
          {"bmi", has(structured, bit_BMI)},
          {"bmi2", has(structured, bit_BMI2)},
          {"f16c", ymm && has(basic, bit_F16C)},
          {"fma", ymm && has(basic, bit_FMA)},
          {"lzcnt", has(extended, bit_LZCNT)},
          {"movbe", has(basic, bit_MOVBE)},
          {"avx512f", zmm && has(structured, bit_AVX512F)},
          {"avx512bw", zmm && has(structured, bit_AVX512BW)},
          {"avx512cd", zmm && has(structured, bit_AVX512CD)},
          {"avx512dq", zmm && has(structured, bit_AVX512DQ)},
          {"avx512vl", zmm && has(structured, bit_AVX512VL)}};
#else
  return {};
#endif
}

} // namespace ppl::detail
