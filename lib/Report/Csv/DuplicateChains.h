#pragma once

#include "ppl/Inference/Draws.h"

namespace ppl::detail {

/// Throws an ErrorKind::BadData if two chains are one, as those of two runs with one seed are, even
/// if one run is longer or thinned. `nameOf` gives the words for a chain.
void refuseRepeatedChains(const std::vector<Draws::Chain> &chains,
                          const std::function<std::string(size_t)> &nameOf);

} // namespace ppl::detail
