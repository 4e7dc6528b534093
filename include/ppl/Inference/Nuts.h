#pragma once

#include "ppl/Data/Names.h"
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
  /// A scale for each coordinate, and as many directions of correlation as save more time than they
  /// cost: none, a few, or all.
  Auto,
};

/// Receives each chain as it is made. Any member may be empty. The calls for one chain come in
/// order on one thread, but those for different chains may run at once. An exception from one ends
/// all chains and reaches the caller of nuts().
struct DrawSink {
  /// Once, when the chain's warm-up has ended.
  std::function<void(int chain, const Adaptation &)> adapted = {};
  /// The chain's next draws, at least one. Only their values, statistics and state are set. Where
  /// batches end depends neither on the clock nor on the threads, but for the last batch after a
  /// stop or an error.
  std::function<void(int chain, const Draws::Chain &batch)> drawn = {};
  /// Last, with the whole chain, even if a stop has left it short or empty. Not after an error.
  std::function<void(int chain, const Draws::Chain &whole)> finished = {};
  /// Once, before any chain moves. The result so far has the sites, their shapes and their labels,
  /// and no draws but those of a run that is resumed.
  std::function<void(const Draws &)> started = {};
};

struct NutsOptions {
  /// An earlier fit of a model with the same coordinates, perhaps to other data. Each chain takes
  /// the adaptation of one of its chains and, unless a start is given, begins where
  /// that ended. Warm-up refines them, so it can be short. With none they are used as they are.
  Draws adaptFrom = {};
  /// At least 1.
  Integer<int> chains = 4;
  /// For each chain, after warm-up and thinning.
  Integer<int64_t> draws = 1000;
  /// Whether each draw holds a draw of every site that the density sums out. Otherwise it holds
  /// only those of FitRecord::sharedSites().
  bool drawSummedOut = false;
  /// Each chain tries up to 100 such starts.
  Init init = {};
  /// In place of `init`, one for each chain.
  std::vector<Init> inits = {};
  /// The sites that the draws hold, or by default all. A name that is no such site is an
  /// ErrorKind::UnknownSite.
  Names keep = {};
  /// A trajectory has fewer than 2 to this power steps. From 1 to 30.
  Integer<int> maxTreeDepth = 10;
  Metric metric = Metric::Auto;
  /// Plain NUTS: the density's own coordinates, no search for a start and no rescue, steps of one
  /// length and, for Metric::Auto, a diagonal metric.
  bool plain = false;
  /// Called after every iteration of every chain.
  ProgressCallback progress = {};
  /// Off, the draws go only to the sink, and memory does not grow with their number.
  bool retain = true;
  /// A chain's draws depend on this and on its number, but not on the other chains or the threads.
  Integer<uint64_t> seed = 0;
  DrawSink sink = {};
  /// A stop ends every chain at its next leapfrog step. The draws that were finished are kept.
  std::stop_token stopToken = {};
  /// The mean acceptance that the step size is tuned to. Nearer to 1, steps are smaller.
  double targetAccept = 0.8;
  /// The iterations for each draw, of which the last is kept. It counts as divergent if any was.
  Integer<int64_t> thin = 1;
  /// The most chains that run at once. 0 means one for each core.
  Integer<int> threads = 0;
  /// Iterations of each chain that tune the sampler, and are not kept.
  Integer<int64_t> warmup = 1000;
};

/// Draws from a density with the No-U-Turn sampler. It leaves every thread's random state alone.
/// If no start is finite, the ErrorKind::BadStart says what is at fault. A density that lacks its
/// Jacobian is an ErrorKind::BadUsage. All of that is checked before any chain moves.
Draws nuts(const Density &density, const NutsOptions &options = {});

/// Those of NutsOptions that leave the draws as they are. The others come from the run itself.
struct ResumeOptions {
  /// For each chain, the earlier ones included. By default, as many as the run was to have.
  std::optional<Integer<int64_t>> draws = {};
  ProgressCallback progress = {};
  bool retain = true;
  /// It receives only the new draws.
  DrawSink sink = {};
  std::stop_token stopToken = {};
  Integer<int> threads = 0;
};

/// Extends a run of nuts(), whole or stopped, and returns the draws that one unbroken run gives.
/// Another model, other data, or fewer draws than a chain has already is an ErrorKind::BadUsage.
Draws resume(const Density &density, const Draws &earlier, const ResumeOptions &options = {});

/// After nuts() or resume() has thrown on this thread, the draws that it had finished, as a stopped
/// run that can be resumed. The thread holds them until this is called, or until its next run.
Draws salvageDraws();

} // namespace ppl
