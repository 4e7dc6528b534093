#pragma once

// How a primitive of OpKind::Kernel is run as a call, for eager tensors and compiled code alike.

#include "Tensor/Extent.h"
#include "Tensor/Graph/Node.h"

namespace ppl::detail {

/// The arguments are a pointer to each operand, to the work space if there is any, and to the
/// result, and then the sizes. All arrays are row-major and whole.
struct KernelCall {
  /// Empty if compiled code cannot call the primitive.
  std::string callee;
  Extents sizes;
  /// In elements.
  Extent work;
};

KernelCall describeCall(const Node &node);

namespace kernels {
void chainSweep(Node &node);
} // namespace kernels

} // namespace ppl::detail
