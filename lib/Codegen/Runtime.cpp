#include "Codegen/Runtime.h"

#include "Codegen/Chunks.h"
#include "Tensor/ArrayKernels.h"
#include "Tensor/ChainKernel.h"
#include "Tensor/Routines.h"

#include <algorithm>

namespace ppl::codegen {

namespace arrays = ppl::detail::arrays;

template <class T>
static void *cumsumOf() {
  void (*function)(const T *, T *, int64_t, int64_t, int64_t, int64_t) = arrays::cumsum;
  return reinterpret_cast<void *>(function);
}

// A closed form equals its first operand. The others are there for its gradient.
static void logDet(const double *value, const double *, double *out, int64_t count) {
  std::copy_n(value, count, out);
}

static void inverseForm(const double *value, const double *, const double *, double *out,
                        int64_t count) {
  std::copy_n(value, count, out);
}

std::vector<RuntimeSymbol> runtimeSymbols() {
  std::vector<RuntimeSymbol> symbols = {
      {"ppl_chain_sweep", reinterpret_cast<void *>(arrays::chainSweep)},
      {"ppl_cholesky", reinterpret_cast<void *>(arrays::cholesky)},
      {"ppl_cholesky_inverse", reinterpret_cast<void *>(arrays::choleskyInverse)},
      {"ppl_cumsum", cumsumOf<double>()},
      {"ppl_cumsum_int", cumsumOf<int64_t>()},
      {"ppl_inverse_form", reinterpret_cast<void *>(inverseForm)},
      {"ppl_log_det", reinterpret_cast<void *>(logDet)},
      {"ppl_matmul", reinterpret_cast<void *>(arrays::matmul)},
      {"ppl_routine1", reinterpret_cast<void *>(arrays::routine1)},
      {"ppl_routine2", reinterpret_cast<void *>(arrays::routine2)},
      {"ppl_routine3", reinterpret_cast<void *>(arrays::routine3)},
      {"ppl_run_chunks", reinterpret_cast<void *>(runChunks)},
      {"ppl_solve_triangular", reinterpret_cast<void *>(arrays::solveTriangular)},
  };
  std::span<const RuntimeSymbol> math = mathRuntimeSymbols();
  symbols.insert(symbols.end(), math.begin(), math.end());
  return symbols;
}

} // namespace ppl::codegen
