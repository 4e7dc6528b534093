#pragma once

// Nonnegative weights by named axes, kept as logarithms.

#include "Elimination/Named.h"
#include "Tensor/Primitives/Chain.h"

namespace ppl::detail {

/// Each entry stands for `gate * exp(log)`; see GatedLog. The gate is undefined if it is all ones.
/// Both have only named axes.
struct Weights {
  AxisIds axes() const { return unite(log.axes, gate.axes); }
  /// The logarithms of the entries.
  Named logs() const;

  Named log;
  Named gate;
  /// The entries themselves, if the model gave them as probabilities. See chanceIn().
  Named chance{};
};

/// Whether a placeholder stands for values that are all 0 or 1, and have no gradient.
using IsFlag = std::function<bool(const Tensor &)>;

/// Moves the probabilities that may be exactly zero out of a log probability and into a gate of the
/// same shape. The gate is undefined if there are none.
GatedLog splitZeros(const Tensor &logProbability, const IsFlag &isFlag = {});
/// The log probability of an outcome that is 0 or 1, as the logarithm of the one chance that
/// counts.
Tensor withOneLogarithm(const Tensor &ofTrial);
/// exp(logProbability) without an exp, if the model computed the probability and took its log.
/// Otherwise undefined, since a family with logits reaches far below the range of doubles.
Tensor chanceIn(const Tensor &logProbability);

Weights multiply(const Weights &a, const Weights &b);
/// Sums a table along an axis of this size. The gate needs to be kept only if the result goes into
/// another sum.
Weights sumOut(const Weights &table, AxisId axis, const Size &size, bool keepsGate);
/// sumOut() of the product of two tables that have `chance`, computed without an exponential.
Weights sumOutChances(const Weights &a, const Weights &b, AxisId axis, const Size &size,
                      bool keepsGate);
Weights maxOut(const Weights &table, AxisId axis);
/// The product along a plate of this size, which the table need not vary along.
Weights productOut(const Weights &table, AxisId plate, const Size &size);

} // namespace ppl::detail
