#pragma once

// Chains that are dealt out to the leaders of several groups of ranks. The first leader has the
// run, and all that it writes. The others send it their draws as they make them.

#include "Inference/Runs/Run.h"
#include "Mpi/Ranks.h"

namespace ppl::detail {

/// On the first leader: Run::sample(), in which leader i takes the chains i, i + leaders and so on.
/// `recipe` goes to serveChains(), and each leader runs at most `threads` chains at once.
void spreadChains(const Ranks &leaders, Run &run, const Packet::Words &recipe, int threads);
/// On the first leader: ends serveChains() on the others.
void dismissLeaders(const Ranks &leaders);

/// On the other leaders: runs their chains of each run, on the density that its recipe gives.
void serveChains(const Ranks &leaders,
                 const std::function<std::unique_ptr<Density>(Packet recipe)> &densityOf);

} // namespace ppl::detail
