#include "ppl/Effects/Mask.h"

#include "Tensor/Failure.h"
#include "Tensor/Graph/Recording.h"
#include "ppl/Tensor/Elementwise.h"

#include <fmt/core.h>

namespace ppl {

MaskMessenger::MaskMessenger(const Operand &mask) : mask_(mask), location_(mask.location()) {
  detail::LocationScope scope(location_);
  if (mask_.dtype() == DType::Bool)
    return;
  const char *statement = "a mask must hold booleans, or zeros and ones";
  Tensor valid = (mask_ == 0) | (mask_ == 1);
  if (auto failure = detail::describeFailure(valid, mask_))
    throw Error(ErrorKind::BadUsage,
                fmt::format("{}, but {}; use scale to weight terms", statement, *failure));
  if (detail::Recording *recording = detail::Recording::current())
    recording->repeatAtBind({ErrorKind::BadUsage, statement, valid, mask_});
  mask_ = mask_ != 0;
}

void MaskMessenger::process(Message &message) { message.maskBy(mask_); }

} // namespace ppl
