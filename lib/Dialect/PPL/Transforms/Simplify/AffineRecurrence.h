#pragma once

#include "Dialect/PPL/Transforms/Simplify/Bounds.h"

namespace ppl::ir {

/// A recurrence of one number, c' = factor * c + term. Each step waits for one product and one sum.
/// So does a whole block of steps, since the product of its factors and the combination of its
/// terms do not depend on the carry.
struct AffineRecurrence {
  /// Matches an Op::Recurrence. Returns nothing if it is not affine, or too short to gain.
  static std::optional<AffineRecurrence> of(const Tensor &recurrence);

  /// Whether the product of a block's factors cannot overflow or, if they are all one number, does
  /// so only where any carry but zero overflows too.
  bool isSafeInBlocks(Bounds &bounds) const;
  /// An Op::Recurrence whose carry holds a whole block's carries. Its body must not be cut anew.
  Tensor blocks() const;
  /// The result of the original, from the result of blocks().
  Tensor stepsOf(const Tensor &blocks) const;
  /// The result of the original, if each factor is 1.
  Tensor runningSum() const;

  Tensor init;
  /// The factor and the term of each step. `factors` may be one number for all steps.
  Tensor factors;
  Tensor terms;
  bool backwards;
};

} // namespace ppl::ir
