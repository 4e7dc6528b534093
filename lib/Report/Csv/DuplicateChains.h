#pragma once

#include "ppl/Inference/Draws.h"

namespace ppl::detail {

/// Throws ErrorKind::BadData if two chains are duplicates, as in two runs with one seed, even if
/// one run is longer or thinned. `nameOf` names a chain for the message.
void refuseRepeatedChains(const std::vector<Draws::Chain> &chains,
                          const std::function<std::string(size_t)> &nameOf);

} // namespace ppl::detail
