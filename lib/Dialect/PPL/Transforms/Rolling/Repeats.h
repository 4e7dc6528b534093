#pragma once

// Finding the stretches of a sequence that repeat.

#include "Tensor/Graph/Node.h"

#include "llvm/ADT/Hashing.h"

#include <map>

namespace ppl::ir {

/// Steps that are alike have equal signatures. Others almost never do.
using Signature = size_t;

/// Hashes a node's type, primitive and attributes, but not its operands, such as a slice's start.
Signature signatureOf(const ppl::detail::Node &node);
/// Hashes a tensor's node together with those of its operands, down to `depth` levels.
Signature signatureOf(const Tensor &tensor, int depth);

struct Repeat {
  size_t end() const { return begin + period * steps; }
  /// Whether a loop does better than the steps written out.
  bool isWorthALoop() const { return steps >= 8 || (steps >= 2 && period >= 64); }

  size_t begin;
  size_t period;
  size_t steps;
};

class RepeatFinder {
public:
  explicit RepeatFinder(std::vector<Signature> signatures);

  /// The longest repeat that starts within one period of a position and is worth a loop. It ends
  /// where the repetition does, since only the first step of a loop tends to differ.
  std::optional<Repeat> at(size_t position) const;
  /// Stops at() from finding this repeat again, or one there with a multiple of its period.
  void ban(const Repeat &repeat) { bannedUntil_[repeat.period] = repeat.end(); }

private:
  std::vector<Signature> signatures_;
  /// For each position, the next position with the same signature, or the length if there is none.
  std::vector<size_t> next_;
  std::map<size_t, size_t> bannedUntil_;
};

} // namespace ppl::ir
