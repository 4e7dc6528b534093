#include "ppl/Effects/Scale.h"

#include "Tensor/Failure.h"
#include "Tensor/Node.h"
#include "ppl/Tensor/Elementwise.h"

#include <fmt/core.h>

namespace ppl {

ScaleMessenger::ScaleMessenger(const Operand &scale) : location_(scale.location()) {
  detail::LocationScope scope(location_);
  const Tensor &given = scale;
  scale_ = cast(given, DType::Real);
  if (auto failure = detail::describeFailure((scale_ > 0) & isFinite(scale_), scale_))
    throw Error(ErrorKind::BadScale,
                fmt::format("a scale must be positive and finite, but {}; use mask to drop terms",
                            *failure));
}

void ScaleMessenger::process(Message &message) { message.scaleBy(scale_); }

} // namespace ppl
