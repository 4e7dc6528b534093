#pragma once

#include "Inference/Runs/DrawBuffer.h"
#include "Inference/Runs/DrawMaker.h"

namespace ppl::detail {

/// Collects a chain's points, and stores their draws or passes them on, a batch at a time.
class ChainRecord {
public:
  /// Goes on with a chain that has a state with a bookmark, and takes over the chain's draws until
  /// close(). `seed` is for the sites that are summed out.
  ChainRecord(const DrawMaker &maker, const ResumeOptions &options, Draws::Chain &chain,
              uint64_t seed);

  /// Takes the sampler's point as the next draw, unless the chain has that already.
  void add(const Sampler &sampler, const Transition &transition);
  /// Makes the draws of the points that wait. If that throws, the draws before the fault are kept.
  void flush();
  /// Gives the chain its draws and its state.
  void close();

private:
  void makeDraws(int64_t begin, int64_t end);
  void store(const Draws::Chain &batch);

  const DrawMaker &maker_;
  const ResumeOptions &options_;
  Draws::Chain &chain_;
  uint64_t seed_;
  /// As of the last batch, and as of the last point.
  ChainState state_;
  Bookmark latest_;
  /// The points that wait, and how many may.
  std::vector<double> points_;
  std::vector<Transition> transitions_;
  int64_t batchSize_;
  int64_t steps_ = 0;
  /// The statistics and then the sites, or none if the draws are not retained.
  std::vector<DrawBuffer> buffers_;
};

} // namespace ppl::detail
