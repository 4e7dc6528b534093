#pragma once

#include "Tensor/Random/Philox.h"
#include "ppl/Inference/Draws.h"

namespace ppl::detail {

/// Draws of the sites that a density sums out, at each row of `points` and along a first axis. It
/// takes one seed for each row, `stride` apart. With `only`, the other sites are left out, and
/// nothing is drawn if that is empty.
Data drawSummedOutRows(const Density &density, const Tensor &points, Philox &seeds,
                       const std::optional<Names> &only, int64_t stride = 1);

/// One chain of the sites at each row of `points`, with the density's labels and record, and with
/// the summed-out sites that prediction needs.
Draws independentDraws(const Density &density, const Tensor &points, Philox &seeds);

} // namespace ppl::detail
