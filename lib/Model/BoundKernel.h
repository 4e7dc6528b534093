#pragma once

#include "Model/Abi.h"
#include "ppl/Data/Data.h"

#include <memory>
#include <mutex>

namespace ppl::detail {

struct Body;

/// The user's own functions that generated code may call.
using ExternalBodies = std::vector<std::shared_ptr<const Body>>;

/// Generated code together with its prepared data. Any number of threads may call it at once.
class BoundKernel {
public:
  /// `results` are those of the bind program. The code must outlive this.
  BoundKernel(EvalFunction eval, const MemoryPlan &plan, const Data &results,
              ExternalBodies externals);

  /// Throws what an external function has thrown.
  double operator()(const double *inputs, double *outputs) const;

private:
  struct Free {
    void operator()(double *buffer) const;
  };
  using Buffer = std::unique_ptr<double, Free>;
  static Buffer allocate(int64_t size);

  double evalOnStack(const double *inputs, double *outputs) const;
  double evalWithSpare(const double *inputs, double *outputs) const;

  EvalFunction eval_;
  Buffer prepared_;
  std::vector<int64_t> numbers_;
  int64_t scratchSize_;
  ExternalBodies externals_;
  /// Scratch spaces that no call is using, if they are too large for the stack.
  mutable std::vector<Buffer> spares_;
  mutable std::mutex mutex_;
};

} // namespace ppl::detail
