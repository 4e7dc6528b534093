#pragma once

// The sum over all paths through a chain of states: the forward algorithm of a hidden Markov model.

#include "Tensor/Graph/Node.h"

namespace ppl::detail {

/// Each entry of a table stands for `gate * exp(log)`. A gate lies between 0 and 1, and keeps the
/// slope of a probability that is 0, which its logarithm would lose.
struct GatedLog {
  Tensor log;
  Tensor gate;
};

/// The logarithm of the sum, over all paths z, of the product of `first[..., z[0]]` and, for each
/// step t, of `transitions[..., z[t], z[t + 1], t]` and `emissions[..., z[t + 1], t]`. The last
/// axis of the transitions may have size 1, and so may any axis of the batch. A table that is all
/// in its gates, or has none, leaves the other part undefined.
Tensor chain(const GatedLog &first, const GatedLog &emissions, const GatedLog &transitions);

/// The same as `ppl.chain` has it: the first weights are the emissions of step 0, whose transitions
/// are not read. Gates have the shapes of their tables, and batch axes are equal.
Tensor chain(const GatedLog &emissions, const GatedLog &transitions);

} // namespace ppl::detail
