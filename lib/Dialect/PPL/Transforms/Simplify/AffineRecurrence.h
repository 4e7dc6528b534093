#pragma once

#include "Dialect/PPL/Transforms/Simplify/Bounds.h"

namespace ppl::ir {

/// A recurrence of one number, c' = factor c + term. Each step of it waits for a product and a sum.
/// A block of steps waits for no more, as the products of its factors and what its terms add up to
/// do not depend on the carry.
struct AffineRecurrence {
  /// Nothing if the tuple of an Op::Recurrence is of another kind, or too short to gain.
  static std::optional<AffineRecurrence> of(const Tensor &recurrence);

  /// Whether the product of a block's factors cannot overflow or, if they are all one number, does
  /// so only where any carry but zero overflows too.
  bool isSafeInBlocks(Bounds &bounds) const;
  /// An Op::Recurrence whose carry holds those of a block. Its body must not be cut anew.
  Tensor blocks() const;
  /// The result of the original, from the result of blocks().
  Tensor stepsOf(const Tensor &blocks) const;

  Tensor init;
  /// For each step. The factors may be one for all.
  Tensor factors;
  Tensor terms;
  bool backwards;
};

} // namespace ppl::ir
