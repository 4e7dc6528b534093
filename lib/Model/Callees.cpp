#include "Model/Callees.h"

#include "Tensor/Numerics/ArrayKernels.h"
#include "Tensor/Numerics/ChainKernel.h"
#include "Tensor/Numerics/SpecialFunctions.h"
#include "Tensor/Primitives/Routines.h"

#include <algorithm>
#include <cmath>

namespace ppl::detail {

#pragma GCC visibility push(hidden)
extern "C" {

void ppl_chain_sweep(const double *emissions, const double *emissionGates,
                     const double *transitions, const double *transitionGates,
                     const double *emissionWeights, const double *transitionWeights, double *work,
                     double *out, int64_t batch, int64_t states, int64_t steps,
                     int64_t transitionSteps) {
  arrays::chainSweep(emissions, emissionGates, transitions, transitionGates, emissionWeights,
                     transitionWeights, work, out, batch, states, steps, transitionSteps);
}

void ppl_cholesky(const double *x, double *out, int64_t batch, int64_t size) {
  arrays::cholesky(x, out, batch, size);
}

void ppl_cholesky_inverse(const double *lower, double *out, int64_t batch, int64_t size) {
  arrays::choleskyInverse(lower, out, batch, size);
}

void ppl_cumsum(const double *x, double *out, int64_t outer, int64_t length, int64_t inner,
                int64_t backwards) {
  arrays::cumsum(x, out, outer, length, inner, backwards);
}

void ppl_cumsum_int(const int64_t *x, int64_t *out, int64_t outer, int64_t length, int64_t inner,
                    int64_t backwards) {
  arrays::cumsum(x, out, outer, length, inner, backwards);
}

// A closed form equals its first operand. The others are there for its gradient.
void ppl_inverse_form(const double *value, const double *, const double *, double *out,
                      int64_t count) {
  std::copy_n(value, count, out);
}

void ppl_log_det(const double *value, const double *, double *out, int64_t count) {
  std::copy_n(value, count, out);
}

void ppl_matmul(const double *a, const double *b, double *out, int64_t batch, int64_t rows,
                int64_t inner, int64_t columns) {
  arrays::matmul(a, b, out, batch, rows, inner, columns);
}

void ppl_routine1(const double *a, double *out, int64_t count, int64_t which) {
  arrays::routine1(a, out, count, which);
}

void ppl_routine2(const double *a, const double *b, double *out, int64_t count, int64_t which) {
  arrays::routine2(a, b, out, count, which);
}

void ppl_routine3(const double *a, const double *b, const double *c, double *out, int64_t count,
                  int64_t which) {
  arrays::routine3(a, b, c, out, count, which);
}

void ppl_run_chunks(ChunkFunction body, const double *prepared, double *scratch,
                    const double *inputs, double *outputs, const int64_t *numbers, int64_t count,
                    int64_t /*threads*/) {
  for (int64_t chunk = 0; chunk < count; ++chunk)
    body(prepared, scratch, inputs, outputs, numbers, chunk);
}

void ppl_solve_triangular(const double *lower, const double *b, double *out, int64_t batch,
                          int64_t size, int64_t columns, int64_t transpose) {
  arrays::solveTriangular(lower, b, out, batch, size, columns, transpose);
}

double ppl_cos(double x) { return std::cos(x); }
double ppl_digamma(double x) { return special::digamma(x); }
double ppl_lgamma(double x) { return special::lgamma(x); }
double ppl_polygamma(int64_t order, double x) { return special::polygamma(order, x); }
double ppl_sin(double x) { return std::sin(x); }
}
#pragma GCC visibility pop

std::span<const Callee> callees() {
#define PPL_CALLEE(name)                                                                           \
  {                                                                                                \
    #name, reinterpret_cast<void *>(name)                                                          \
  }
  static const Callee all[] = {
      PPL_CALLEE(ppl_chain_sweep), PPL_CALLEE(ppl_cholesky),     PPL_CALLEE(ppl_cholesky_inverse),
      PPL_CALLEE(ppl_cos),         PPL_CALLEE(ppl_cumsum),       PPL_CALLEE(ppl_cumsum_int),
      PPL_CALLEE(ppl_digamma),     PPL_CALLEE(ppl_inverse_form), PPL_CALLEE(ppl_lgamma),
      PPL_CALLEE(ppl_log_det),     PPL_CALLEE(ppl_matmul),       PPL_CALLEE(ppl_polygamma),
      PPL_CALLEE(ppl_routine1),    PPL_CALLEE(ppl_routine2),     PPL_CALLEE(ppl_routine3),
      PPL_CALLEE(ppl_run_chunks),  PPL_CALLEE(ppl_sin),          PPL_CALLEE(ppl_solve_triangular)};
#undef PPL_CALLEE
  return all;
}

} // namespace ppl::detail
