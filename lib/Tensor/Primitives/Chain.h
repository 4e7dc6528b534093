#pragma once

// The sum over all paths through a chain of states: the forward algorithm of a hidden Markov model.

#include "Tensor/Graph/Node.h"

namespace ppl::detail {

/// Each entry of a table stands for `gate * exp(log)`. A gate is exactly 1 or 0, and keeps the
/// slope of a probability that is 0, which its logarithm would lose.
struct GatedLog {
  Tensor log;
  Tensor gate;
};

/// The logarithm of the sum, over all paths z, of the product of `emissions[..., z[t], t]` for each
/// t and of `transitions[..., z[t - 1], z[t], t]` from t = 1 on. The last axis of the transitions
/// may have size 1. Gates must be defined, and batch axes equal.
Tensor chain(const GatedLog &emissions, const GatedLog &transitions);

} // namespace ppl::detail
