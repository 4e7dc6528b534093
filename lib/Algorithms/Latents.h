#pragma once

// Running a model for the sake of its latent sites.

#include "Effects/ControlFlow/ScanRecorder.h"
#include "ppl/Algorithms/AutoGuide.h"

namespace ppl::detail {

/// Runs a model, in which `choose` gives each latent site another distribution. The handlers
/// outside see those sites, the plates and the params, and nothing else. A site that is marked for
/// enumeration takes the first value of its support. Any `review` sees each site once it has a
/// value.
void runLatents(const Model &model, const Data &data, const std::function<void(Message &)> &choose,
                const std::function<void(Message &)> &review = {});

/// keepingScans() on numbers, with this thread's recording, params and random state set aside.
ScanMode runIsolated(const ParamStore &store, uint64_t seed, const std::function<void()> &run,
                     ScanMode first = ScanMode::Loop);

/// The nodes of a run of a guide, for their names, distributions and marks.
Trace sitesOf(const Model &guide, const Data &data, const ParamStore &store, uint64_t seed,
              bool wholePlates);

struct Latent {
  std::string name;
  Location location;
  /// Its first coordinates, whole even where a plate subsamples, after an axis for each scan.
  Tensor start;
  /// Those scans, by numbers that tell them from each other.
  std::vector<size_t> scans;
  /// Whether a plate or a mask leaves some of its elements out.
  bool isSubsampled = false;
  bool isMasked = false;
  /// Where the user has given the start. It broadcasts to that.
  Tensor isGiven;
};

struct Latents {
  /// The latent sites that are not marked for enumeration, in order.
  std::vector<Latent> sites;
  /// How the model's scans can run.
  ScanMode scans = ScanMode::Loop;
};

Latents findLatents(const Model &model, const Data &data, const Init &init, uint64_t seed);

} // namespace ppl::detail
