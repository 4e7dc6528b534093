#include "Model/BoundKernel.h"

#include "Tensor/Numerics/Strides.h"
#include "Tensor/Primitives/External.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>

namespace ppl::detail {

/// 8 KiB.
static constexpr int64_t stackScratchSize = 1024;

void BoundKernel::Free::operator()(double *buffer) const { std::free(buffer); }

BoundKernel::Buffer BoundKernel::allocate(int64_t size) {
  // On huge pages a large buffer misses the TLB less, and spreads evenly over the cache's sets.
  constexpr size_t hugePage = size_t{2} << 20;
  size_t bytes = std::max<size_t>(size, 1) * sizeof(double);
  size_t alignment = bytes >= hugePage / 4 ? hugePage : bufferAlignment * sizeof(double);
  bytes = (bytes + alignment - 1) / alignment * alignment;
  Buffer buffer(static_cast<double *>(std::aligned_alloc(alignment, bytes)));
  if (!buffer)
    throw std::bad_alloc();
  if (alignment == hugePage)
    madvise(buffer.get(), bytes, MADV_HUGEPAGE);
  return buffer;
}

BoundKernel::BoundKernel(EvalFunction eval, const MemoryPlan &plan, const Data &results,
                         ExternalBodies externals)
    : eval_(eval), prepared_(allocate(plan.preparedSize)), numbers_(plan.numbers),
      scratchSize_(plan.scratchSize), externals_(std::move(externals)) {
  for (const PreparedArray &array : plan.arrays) {
    Tensor result = results.given(array.key);
    const Node &source = nodeOf(result);
    double *out = prepared_.get() + array.offset;
    forEachPoint<1>(array.extents, {array.strides}, [&](const auto &at) {
      int64_t position = array.start + at[0];
      Element element =
          position >= 0 && position < source.count ? source.elements[position] : Element{};
      std::memcpy(out++, &element, sizeof(element));
    });
  }
  if (scratchSize_ > stackScratchSize)
    spares_.push_back(allocate(scratchSize_));
}

double BoundKernel::operator()(const double *inputs, double *outputs) const {
  const double objective = scratchSize_ > stackScratchSize ? evalWithSpare(inputs, outputs)
                                                           : evalOnStack(inputs, outputs);
  if (!externals_.empty())
    rethrowFromExternal();
  return objective;
}

double BoundKernel::evalOnStack(const double *inputs, double *outputs) const {
  alignas(bufferAlignment * sizeof(double)) double scratch[stackScratchSize];
  return eval_(prepared_.get(), scratch, inputs, outputs, numbers_.data());
}

double BoundKernel::evalWithSpare(const double *inputs, double *outputs) const {
  Buffer scratch;
  if (std::scoped_lock lock(mutex_); !spares_.empty()) {
    scratch = std::move(spares_.back());
    spares_.pop_back();
  }
  if (!scratch)
    scratch = allocate(scratchSize_);
  double objective = eval_(prepared_.get(), scratch.get(), inputs, outputs, numbers_.data());
  std::scoped_lock lock(mutex_);
  spares_.push_back(std::move(scratch));
  return objective;
}

} // namespace ppl::detail
