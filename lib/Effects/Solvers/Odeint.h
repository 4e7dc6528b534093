#pragma once

#include "Tensor/Primitives/Fault.h"
#include "ppl/Effects/Solvers.h"

#include <optional>

namespace ppl::detail {

/// odeint() for another solver, whose name its errors give. Any failure is then `fault`.
std::vector<Tensor> solveOde(const char *name, const OdeSlope &slope,
                             const std::vector<Tensor> &initial, const Tensor &times,
                             const OdeOptions &options, std::optional<Fault> fault = {});

} // namespace ppl::detail
