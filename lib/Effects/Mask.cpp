#include "ppl/Effects/Mask.h"

#include "Tensor/Failure.h"
#include "Tensor/Node.h"
#include "ppl/Tensor/Elementwise.h"

#include <fmt/core.h>

namespace ppl {

MaskMessenger::MaskMessenger(const Operand &mask) : mask_(mask), location_(mask.location()) {
  detail::LocationScope scope(location_);
  if (mask_.dtype() == DType::Bool)
    return;
  if (auto failure = detail::describeFailure((mask_ == 0) | (mask_ == 1), mask_))
    throw Error(ErrorKind::BadUsage,
                fmt::format("a mask must hold booleans, or zeros and ones, but {}; use scale to "
                            "weight terms",
                            *failure));
  mask_ = mask_ != 0;
}

void MaskMessenger::process(Message &message) { message.maskBy(mask_); }

} // namespace ppl
