#pragma once

#include "Inference/Coordinates/Coordinates.h"
#include "Inference/Runs/DrawBuffer.h"
#include "Inference/Runs/DrawMaker.h"

namespace ppl::detail {

/// Collects a chain's points, and stores their draws or passes them on, a batch at a time.
class ChainRecord {
public:
  /// Continues a chain whose state has a bookmark, and holds the chain's draws until close().
  /// `seed` is for the sites that are summed out.
  ChainRecord(const DrawMaker &maker, const ResumeOptions &options, Draws::Chain &chain,
              uint64_t seed);

  /// Takes the sampler's point as the next draw, unless the chain has that already. `noise` is the
  /// seed for the latents that are integrated out.
  void add(const Sampler &sampler, const Coordinates &coordinates, uint64_t noise,
           Transition transition);
  /// Turns the pending points into draws. If that throws, the draws before the fault are kept.
  void flush();
  /// Hands the draws and the final state back to the chain.
  void close();

private:
  void makeDraws(int64_t begin, int64_t end);
  void store(const Draws::Chain &batch);

  const DrawMaker &maker_;
  const ResumeOptions &options_;
  Draws::Chain &chain_;
  uint64_t seed_;
  /// The chain's state after the last batch, and its bookmark after the last point.
  ChainState state_;
  Bookmark latest_;
  /// The points that are not yet draws, with their transitions, and how many make a batch.
  std::vector<double> points_;
  std::vector<Transition> transitions_;
  int64_t batchSize_;
  int64_t steps_ = 0;
  /// A buffer for each statistic and then for each site, or none if draws are not retained.
  std::vector<DrawBuffer> buffers_;
};

} // namespace ppl::detail
