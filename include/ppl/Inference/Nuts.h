#pragma once

#include "ppl/Inference/Draws.h"
#include "ppl/Inference/Progress.h"
#include "ppl/Model/Density.h"

#include <stop_token>

namespace ppl {

/// The form of the inverse metric, which warm-up fits to the draws and their gradients.
enum class Metric : uint8_t {
  /// A scale for each coordinate.
  Diagonal,
  /// Correlations too. A step costs the square of the dimension.
  Dense,
};

/// Receives each chain as it is made. Any member may be empty. The calls for one chain come in
/// order on one thread, but those for different chains may run at once. An exception from one ends
/// all chains and reaches the caller of nuts().
struct DrawSink {
  /// Once, when the chain's warm-up has ended.
  std::function<void(int chain, const Adaptation &)> adapted = {};
  /// The chain's next draws, at least one. Only their values and statistics are set. Where batches
  /// end depends neither on the clock nor on the threads, but for the last batch after a stop.
  std::function<void(int chain, const Draws::Chain &batch)> drawn = {};
  /// Last, with the whole chain, even if a stop has left it short or empty. Not after an error.
  std::function<void(int chain, const Draws::Chain &whole)> finished = {};
};

struct NutsOptions {
  /// At least 1.
  Integer<int> chains = 4;
  /// For each chain, after warm-up.
  Integer<int64_t> draws = 1000;
  /// Whether each draw holds a draw of every site that the density sums out. Otherwise it holds
  /// only those of FitRecord::sharedSites().
  bool drawSummedOut = false;
  /// Each chain tries up to 100 such starts.
  Init init = {};
  /// A trajectory has fewer than 2 to this power steps. From 1 to 30.
  Integer<int> maxTreeDepth = 10;
  Metric metric = Metric::Diagonal;
  /// Called after every iteration of every chain.
  ProgressCallback progress = {};
  /// A chain's draws depend on this and on its number, but not on the other chains or the threads.
  Integer<uint64_t> seed = 0;
  DrawSink sink = {};
  /// A stop ends every chain at its next leapfrog step. The draws that were finished are kept.
  std::stop_token stopToken = {};
  /// The mean acceptance that the step size is tuned to. Nearer to 1, steps are smaller.
  double targetAccept = 0.8;
  /// The most chains that run at once. 0 means one for each core.
  Integer<int> threads = 0;
  /// Iterations of each chain that tune the step size and the metric, and are not kept.
  Integer<int64_t> warmup = 1000;
};

/// Draws from a density with the No-U-Turn sampler. It leaves every thread's random state alone.
/// If no start is finite, the ErrorKind::BadStart says what is at fault.
Draws nuts(const Density &density, const NutsOptions &options = {});

} // namespace ppl
