#pragma once

// Running a model for the sake of its latent sites.

#include "ppl/Algorithms/AutoGuide.h"

namespace ppl::detail {

/// Runs a model, in which `choose` gives each latent site another distribution. The handlers
/// outside see those sites, the plates and the params, and nothing else. A site that is marked for
/// enumeration takes the first value of its support.
void runLatents(const Model &model, const Data &data, const std::function<void(Message &)> &choose);

/// While alive, sets this thread's handlers, recording, params and random state aside.
class Isolation {
public:
  Isolation(const ParamStore &store, uint64_t seed);
  ~Isolation();

private:
  struct State;
  std::unique_ptr<State> state_;
};

struct Latent {
  /// As a trace has it.
  std::string name;
  Location location;
  /// Its first coordinates, whole even where a plate subsamples.
  Tensor start;
  /// Whether a plate or a mask leaves some of its elements out.
  bool isSubsampled = false;
  bool isMasked = false;
  /// Whether the user has given the start.
  bool isGiven = false;
};

/// The latent sites of a model that are not marked for enumeration, in order.
std::vector<Latent> findLatents(const Model &model, const Data &data, const Init &init,
                                uint64_t seed);

} // namespace ppl::detail
