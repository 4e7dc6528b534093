#pragma once

#include "Tensor/Regions/Recurrence.h"

#include <deque>

namespace ppl::ir {

/// One tensor for each step of a loop that was written out.
using Column = std::vector<Tensor>;

/// Finds the body of a loop: for a column, the one tensor that is each of its elements in its step.
/// That is what all steps share, an entry of a table, a carry, or a primitive of other columns.
class Generalizer {
public:
  /// Thrown for a column that cannot be generalised in any of these ways.
  struct Mismatch {};

  struct Entry {
    Column column;
    Tensor inStep;
    /// Whether the column is a carry, whose first element comes from before the loop.
    bool isCarry = false;
  };

  /// `isOutside` tells whether a tensor can be had before the loop starts. `stacks` allows a table
  /// of many tensors that depend on latents, each of which then stays written out.
  Generalizer(size_t steps, std::function<bool(const Tensor &)> isOutside, bool stacks);

  /// Declares a column that the loop's statements produce. It may be used before it is defined.
  size_t declare(Column column);
  void define(size_t declared, const Tensor &inStep) { entries_[declared].inStep = inStep; }
  Tensor operator()(const Column &column) { return entries_[entryFor(column, 0)].inStep; }

  const Tensor &index() const { return loop_.index; }
  /// Returns the loop, with the carries that were found.
  ppl::detail::Loop finish();
  /// Every column that has been seen.
  const std::deque<Entry> &entries() const { return entries_; }

private:
  size_t entryFor(const Column &column, int depth);
  /// Finds the entry whose column starts with the elements that `column` has from `lag` onwards.
  std::optional<size_t> find(const Column &column, size_t lag) const;
  Tensor constants(const Column &column) const;
  /// Generalises a column operand by operand. Undefined unless all elements are one primitive.
  Tensor primitives(const Column &column, int depth);
  Tensor table(const Column &column) const;

  std::function<bool(const Tensor &)> isOutside_;
  bool stacks_;
  ppl::detail::Loop loop_;
  std::deque<Entry> entries_;
  std::unordered_multimap<const ppl::detail::Node *, size_t> byFirst_;
  /// For each carry, the entry of its next value.
  std::vector<size_t> nexts_;
};

} // namespace ppl::ir
