#pragma once

// How a primitive of OpKind::Kernel is run as a call, for eager tensors and compiled code alike.

#include "Tensor/Node.h"

namespace ppl::detail {

/// The arguments are a pointer to each operand, to the work space if there is any, and to the
/// result, and then the sizes. All arrays are row-major and whole.
struct KernelCall {
  /// Empty if compiled code cannot call the primitive.
  std::string callee;
  std::vector<int64_t> sizes;
  /// In elements.
  int64_t work = 0;
};

/// For a node whose sizes are known.
KernelCall describeCall(const Node &node);

namespace kernels {
void chainSweep(Node &node);
} // namespace kernels

} // namespace ppl::detail
