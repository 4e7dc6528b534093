#pragma once

#include "Model/BoundKernel.h"
#include "Model/DataProgram.h"
#include "Model/OpenPlan.h"

namespace ppl::detail {

/// All that lies between some data and a kernel that can be called, but for the machine code.
struct Binder {
  /// The data with the outputs of `lengths`. Throws the reason if the kernel does not serve it.
  Data admit(const Data &data) const {
    lengths.requireFit(data);
    Data admitted = data;
    admitted.merge(lengths.run(data));
    atBind.requireFit(admitted);
    return admitted;
  }

  /// For data that has been admitted. The code must outlive the result.
  std::unique_ptr<BoundKernel> bind(EvalFunction eval, const Data &admitted) const {
    return std::make_unique<BoundKernel>(eval, resolve(plan, open, admitted), atBind.run(admitted),
                                         externals);
  }

  /// Computes the lengths that the kernel leaves open. Its checks refuse those that it cannot take.
  DataProgram lengths;
  DataProgram atBind;
  MemoryPlan plan;
  std::vector<OpenNumber> open;
  /// Why some lengths are not open.
  std::vector<std::string> fixings;
  ExternalBodies externals;
};

} // namespace ppl::detail
