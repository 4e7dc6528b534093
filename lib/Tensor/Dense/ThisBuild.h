#pragma once

#include "Tensor/Dense/Algorithms.h"
#include "Tensor/Dense/Batches.h"
#include "Tensor/Dense/Polynomials.h"
#include "Tensor/Dense/Sweeps.h"

namespace ppl::detail::dense {
namespace {

/// The kernels, as compiled for the instruction set of the file that includes this header.
inline constexpr Build thisBuild{multiply,         factorise,     solve,
                                 factoriseInLanes, solveInLanes,  invert,
                                 sweepForward,     sweepBackward, polynomials};

} // namespace
} // namespace ppl::detail::dense
