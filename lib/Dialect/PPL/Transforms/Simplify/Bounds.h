#pragma once

#include "Tensor/Graph/Interval.h"
#include "Tensor/Graph/Node.h"

#include <limits>
#include <unordered_map>

namespace ppl::ir {

using ppl::detail::Interval;

/// What the operations behind a tensor prove of its elements, for any data and inputs.
class Bounds {
public:
  void assume(const Tensor &x, Interval interval);
  Interval of(const Tensor &x);

private:
  Interval fromOperands(const Tensor &x) const;
  /// Whether no real carry starts negative, and no step makes one so.
  bool keepsSign(const Tensor &recurrence) const;

  /// Holds each tensor too, so that its address is not reused.
  std::unordered_map<const ppl::detail::Node *, std::pair<Tensor, Interval>> known_;
};

} // namespace ppl::ir
