#pragma once

#include "Tensor/Graph/Node.h"

#include <unordered_map>

namespace ppl::ir {

/// Looks at the elements of tensors that a pass has left abstract, though they derive from
/// constants alone. Each tensor is computed at most once, and only when it is asked for.
class Constants {
public:
  /// The first element of x, if each later one is greater by `step`.
  std::optional<double> startOf(const Tensor &x, double step);
  /// The axis that x reverses, if it is a gather that does only that.
  std::optional<int64_t> flippedAxis(const Tensor &x);
  /// Undefined if x is not known.
  Tensor valueOf(const Tensor &x);

private:
  struct Entry {
    /// Held so that its address is not reused.
    Tensor tensor;
    bool isKnown;
    Tensor value;
  };

  bool isKnown(const Tensor &x);

  std::unordered_map<const ppl::detail::Node *, Entry> entries_;
};

} // namespace ppl::ir
