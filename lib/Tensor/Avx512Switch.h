#pragma once

namespace ppl::detail {

/// False if the environment has PPL_AVX512=off. Generated code and the dense kernels are then those
/// of a processor that has only AVX2.
bool mayUseAvx512();

} // namespace ppl::detail
