#pragma once

#include "Dialect/PPL/Transforms/Sums/Entries.h"

namespace ppl::ir {

/// Writes a batch of short chains of few states as the forward recursion, with a carry for each
/// state. No table is made, impossible transitions vanish, and the loop fuses with what feeds it.
///
/// The recursion is in linear space, and is never rescaled. No weight of a step is above 1, so what
/// underflows in a step stays negligible beside any total that is not tiny itself. Code that uses
/// this needs another to fall back to, for where isExact() is false.
class ShortChains : public ppl::detail::GraphRewriter {
public:
  /// Whether all that has been rewritten is exact to rounding. Undefined if that is nothing.
  const Tensor &isExact() const { return isExact_; }

private:
  bool stopsAt(const ppl::detail::Node &node) const override;
  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override;

  Simplifier simplify_{{}};
  Entries entries_{simplify_};
  Tensor isExact_;
};

} // namespace ppl::ir
