#include "Model/Callees.h"

#include "Tensor/Graph/Primitive.h"

namespace ppl::detail {

#pragma GCC visibility push(hidden)
extern "C" {

/// Primitive::ofNumbers of the primitive with this Op::number().
double ppl_function(int64_t number, double a, double b, double c) {
  const double arguments[] = {a, b, c};
  return allPrimitives()[number]->ofNumbers(arguments);
}

/// The same for Primitive::kernel.
void ppl_kernel(int64_t number, Element *const *arrays, const int64_t *sizes) {
  allPrimitives()[number]->kernel.run(arrays, sizes);
}

void ppl_run_chunks(ChunkFunction body, const double *prepared, double *scratch,
                    const double *inputs, double *outputs, const int64_t *numbers, int64_t count,
                    int64_t /*threads*/) {
  for (int64_t chunk = 0; chunk < count; ++chunk)
    body(prepared, scratch, inputs, outputs, numbers, chunk);
}
}
#pragma GCC visibility pop

std::span<const Callee> callees() {
  static const Callee all[] = {{"ppl_function", reinterpret_cast<void *>(ppl_function)},
                               {"ppl_kernel", reinterpret_cast<void *>(ppl_kernel)},
                               {"ppl_run_chunks", reinterpret_cast<void *>(ppl_run_chunks)}};
  return all;
}

} // namespace ppl::detail
