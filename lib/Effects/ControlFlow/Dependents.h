#pragma once

#include "Tensor/Regions/Recurrence.h"

#include <algorithm>
#include <utility>

namespace ppl::detail {

/// The tensors that derive from some placeholders, which depend on latents.
class Dependents {
public:
  void add(const Tensor &placeholder) {
    // What was computed from it has been taken for independent.
    if (const auto found = known_.find(rawNode(placeholder)); found != known_.end())
      std::erase_if(known_, [](const auto &entry) { return !entry.second.second; });
    known_.insert_or_assign(rawNode(placeholder), std::pair(placeholder, true));
  }

  /// Adds the carries of a loop that derive from them, and returns whether there was a new one.
  bool addCarries(const Loop &loop) {
    bool hasAdded = false;
    for (bool grew = true; std::exchange(grew, false);)
      for (const Carry &carry : loop.carries)
        if (!contains(carry.previous) && (contains(carry.init) || contains(carry.next))) {
          add(carry.previous);
          hasAdded = grew = true;
        }
    return hasAdded;
  }

  bool contains(const Tensor &tensor) {
    if (known_.empty() || !dependsOnLatent(tensor))
      return false;
    const Tensor &root = resolved(tensor);
    auto isSettled = [&](const Node &node) {
      return !(node.dependence & OnLatent) || known_.contains(&node);
    };
    auto isDependent = [&](const Tensor &settled) {
      const auto found = known_.find(rawNode(settled));
      return found != known_.end() && found->second.second;
    };
    for (const Tensor &next : topologicalOrder({&root, 1}, isSettled))
      known_.try_emplace(rawNode(next), next,
                         std::ranges::any_of(rawNode(next)->operands, isDependent));
    return isDependent(root);
  }

private:
  /// Holds the tensor too, so that its address is not reused.
  std::unordered_map<const Node *, std::pair<Tensor, bool>> known_;
};

} // namespace ppl::detail
