#pragma once

// Finding the stretches of a sequence that repeat.

#include "Tensor/Graph/Node.h"

#include "llvm/ADT/Hashing.h"

#include <map>

namespace ppl::ir {

/// Steps that are alike have equal signatures. Others almost never do.
using Signature = size_t;

/// What a tensor's primitive does, but for its operands and for where a slice starts.
Signature signatureOf(const ppl::detail::Node &node);
/// The same for the primitives down to a depth.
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
  /// Stops it from being found again, or any multiple of its period.
  void ban(const Repeat &repeat) { bannedUntil_[repeat.period] = repeat.end(); }

private:
  std::vector<Signature> signatures_;
  /// Where each signature comes next.
  std::vector<size_t> next_;
  std::map<size_t, size_t> bannedUntil_;
};

} // namespace ppl::ir
