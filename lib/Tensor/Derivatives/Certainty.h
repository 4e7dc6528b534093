#pragma once

#include "Tensor/Graph/Node.h"

#include <unordered_map>

namespace ppl::detail {

/// Proves that a condition holds, whatever the data and the latents are. The predicate of an
/// adjoint only grows with the conditions that it is built from, so it is enough to compute it with
/// each of those false.
class Certainty {
public:
  /// Whether the condition is proved true in every element.
  bool holds(const Tensor &condition);

private:
  /// A lower bound on a condition or a count. Other tensors have no such bound.
  struct Floor {
    bool exists = false;
    /// Undefined if it is zero throughout.
    Tensor value;
  };

  Floor floorOf(const Node &node) const;

  /// Holds each tensor too, so that its address is not reused.
  std::unordered_map<const Node *, std::pair<Tensor, Floor>> known_;
};

} // namespace ppl::detail
