#pragma once

#include "Tensor/Graph/Node.h"

#include <deque>

namespace ppl::detail {

/// Collects a tensor from the brackets and numbers of nested arrays, as a reader meets them. The
/// dtype is the widest among the elements.
class ArrayBuilder {
public:
  /// The three calls below return a message if they show that the arrays are not rectangular. The
  /// builder is then of no further use.
  using Fault = std::optional<std::string>;

  Fault open();
  Fault close();
  Fault add(DType dtype, Element element);

  DType dtype() const { return elements_.empty() ? DType::Int : dtype_; }
  /// Builds the tensor. Every array must have been closed.
  Tensor build() const;

private:
  /// The index of the innermost open array, or of its latest element: "[3, 0]".
  std::string position() const;

  /// The length of the arrays at each depth, or -1 until the first is closed.
  std::vector<int64_t> sizes_;
  /// The number of elements so far in each open array.
  std::vector<int64_t> counts_;
  DType dtype_ = DType::Bool;
  // Unlike a vector, a deque grows without a second copy of a large array.
  std::deque<Element> elements_;
};

} // namespace ppl::detail
