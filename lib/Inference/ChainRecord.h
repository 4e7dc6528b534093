#pragma once

#include "Inference/Sampler.h"
#include "ppl/Inference/Nuts.h"

namespace ppl::detail {

/// Collects a chain's points, and turns them into the sites' values a batch at a time.
class ChainRecord {
public:
  ChainRecord(const Density &density, const NutsOptions &options, const FitRecord &fit, int chain,
              uint64_t seed);

  void add(const double *position, const Transition &transition);
  /// The values and the statistics of every draw. Both are empty if there is none.
  Draws::Chain finish();

private:
  void flush();

  const Density &density_;
  const NutsOptions &options_;
  /// The summed-out sites to draw, if not all.
  std::optional<Names> summedOut_;
  int chain_;
  size_t dimension_;
  size_t batchSize_;
  Philox seeds_;
  std::vector<double> points_;
  std::vector<Transition> transitions_;
  int64_t steps_ = 0;
  std::vector<Data> values_;
  std::vector<Data> statistics_;
};

} // namespace ppl::detail
