#pragma once

#include "JIT/Native/CodeCache.h"
#include "Model/Binder.h"

namespace ppl::detail {

/// Takes the session's module from a stage no later than Stage::Function to Stage::Sizeless, and
/// takes out of it all but the functions. It can estimate the instructions of one call on the way.
Binder lowerToSizeless(Session &session, const PipelineOptions &options, Stage from,
                       double *instructions = nullptr);

/// A compiled module: the work to do at bind, and the code that uses its results. It serves any
/// data that it fits, and holds nothing of MLIR.
class Executable {
public:
  /// Takes the session's module from a stage no later than Stage::Function to machine code.
  Executable(Session &session, const PipelineOptions &options, Stage from);

  CodeOrigin origin() const { return found_.origin; }
  /// The part of the making of this that went on machine code.
  double codeSeconds() const { return codeSeconds_; }
  /// A rough estimate for one call, at two instructions a cycle.
  double cycles() const { return instructions_ / 2; }

  bool fits(const Data &data) const { return binder_.atBind.fits(data); }
  /// The result must not outlive this.
  std::unique_ptr<BoundKernel> bind(const Data &data) const {
    return binder_.bind(found_.code->eval(), data);
  }

private:
  double instructions_ = 0;
  Binder binder_;
  FoundCode found_;
  double codeSeconds_ = 0;
};

} // namespace ppl::detail
