#include "Codegen/Runtime.h"

#include "Tensor/ArrayKernels.h"
#include "Tensor/ChainKernel.h"

namespace ppl::codegen {

namespace arrays = ppl::detail::arrays;

template <class T>
static void *cumsumOf() {
  void (*function)(const T *, T *, int64_t, int64_t, int64_t, int64_t) = arrays::cumsum;
  return reinterpret_cast<void *>(function);
}

std::vector<RuntimeSymbol> runtimeSymbols() {
  std::vector<RuntimeSymbol> symbols = {
      {"ppl_chain_sweep", reinterpret_cast<void *>(arrays::chainSweep)},
      {"ppl_cholesky", reinterpret_cast<void *>(arrays::cholesky)},
      {"ppl_cumsum", cumsumOf<double>()},
      {"ppl_cumsum_int", cumsumOf<int64_t>()},
      {"ppl_solve_triangular", reinterpret_cast<void *>(arrays::solveTriangular)},
  };
  std::span<const RuntimeSymbol> math = mathRuntimeSymbols();
  symbols.insert(symbols.end(), math.begin(), math.end());
  return symbols;
}

} // namespace ppl::codegen
