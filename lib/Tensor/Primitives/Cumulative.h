#pragma once

#include "Tensor/Graph/Op.h"

namespace ppl::detail {

/// (x), along its last axis.
extern const Op logCumsumExpOp;

} // namespace ppl::detail
