#pragma once

#include "JIT/DataProgram.h"
#include "JIT/NativeCode.h"
#include "JIT/Pipeline.h"
#include "Model/BoundKernel.h"

namespace ppl::detail {

/// A compiled module: the work to do at bind, and the code that uses its results. It serves any
/// data that it fits, and holds nothing of MLIR.
class Executable {
public:
  /// Takes the session's module from a stage no later than Stage::Function to machine code.
  Executable(Session &session, const PipelineOptions &options, Stage from);

  bool fits(const Data &data) const { return atBind_.fits(data); }
  /// The result must not outlive this.
  std::unique_ptr<BoundKernel> bind(const Data &data) const {
    return std::make_unique<BoundKernel>(code_->eval(), plan_, atBind_.run(data));
  }

private:
  DataProgram atBind_;
  MemoryPlan plan_;
  std::optional<NativeCode> code_;
};

} // namespace ppl::detail
