#pragma once

#include "Tensor/Regions/Recurrence.h"

#include <deque>

namespace ppl::ir {

/// One tensor for each step of a loop that was written out. What only serves the next step has none
/// for the last.
using Column = std::vector<Tensor>;

/// The most steps that a step may look back.
inline constexpr size_t longestLag = 16;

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
    /// Whether it is only known that a step computes it. It then has no `inStep`.
    bool isAwaited = false;
  };

  /// What a table of many tensors may hold. Each of those stays written out.
  enum class Tables : uint8_t { Nothing, Data, Latents };

  /// `isOutside` tells whether a tensor can be had before the loop starts.
  Generalizer(size_t steps, std::function<bool(const Tensor &)> isOutside, Tables tables);

  /// Declares a column that the loop's statements produce. It may be used before it is defined.
  size_t declare(Column column);
  void define(size_t declared, const Tensor &inStep) { entries_[declared].inStep = inStep; }
  /// Looks ahead at all the columns that will be asked for, to choose what the loop carries.
  /// Returns whether it has a state that depends on its own past.
  bool prepare(const std::vector<Column> &roots);
  Tensor operator()(const Column &column) { return bodyOf(entryFor(column), 0); }

  const Tensor &index() const { return loop_.index; }
  /// Returns the loop, with the carries that were found.
  ppl::detail::Loop finish();
  /// Every column that has been seen.
  const std::deque<Entry> &entries() const { return entries_; }

private:
  /// Finds or adds the entry of a column. One that a step must compute is left awaited.
  size_t entryFor(const Column &column);
  /// An entry's tensor in the step. Undefined while its operands are being generalised.
  Tensor bodyOf(size_t entry, int depth);
  /// Finds the entry whose column starts with the elements that `column` has from `lag` onwards.
  std::optional<size_t> find(const Column &column, size_t lag) const;
  Tensor constants(const Column &column) const;
  /// Generalises a column operand by operand. Undefined unless all elements are one primitive.
  Tensor primitives(const Column &column, int depth);
  Tensor table(const Column &column) const;
  /// The step as an index into a column, which it does not leave.
  Tensor indexInto(const Column &column) const;

  size_t steps_;
  std::function<bool(const Tensor &)> isOutside_;
  Tables tables_;
  ppl::detail::Loop loop_;
  std::deque<Entry> entries_;
  std::unordered_multimap<const ppl::detail::Node *, size_t> byFirst_;
  /// For each carry, the entry of its next value.
  std::vector<size_t> nexts_;
};

} // namespace ppl::ir
