#pragma once

#include "Tensor/Graph/Op.h"

namespace ppl::detail {

/// pow, compiled as exp(y log |x|). That logarithm serves both slopes too, and is hoisted if x is
/// data or is repeated. The relative error is a few ulps times |y log x|, so whole powers are not
/// exact. A negative x needs finite operands.
extern const Op smoothPow;

} // namespace ppl::detail
