#include "ppl/Effects/Scale.h"

#include "Effects/Stack.h"
#include "Tensor/Failure.h"
#include "Tensor/Graph/Recording.h"
#include "ppl/Tensor/Elementwise.h"

#include <fmt/core.h>

namespace ppl {

ScaleMessenger::ScaleMessenger(const Operand &scale) : location_(scale.location()) {
  detail::LocationScope scope(location_);
  const Tensor &given = scale;
  scale_ = cast(given, DType::Real);
  const char *statement = "a scale must be positive and finite";
  Tensor valid = (scale_ > 0) & isFinite(scale_);
  if (auto failure = detail::describeFailure(valid, scale_))
    throw Error(ErrorKind::BadScale,
                fmt::format("{}, but {}; use mask to drop terms", statement, *failure));
  // The sites of a compiled model check their own scales.
  if (auto *recording = detail::Recording::current();
      recording && detail::Stack::current().validates)
    recording->repeatAtBind({ErrorKind::BadScale, statement, valid, scale_});
}

void ScaleMessenger::process(Message &message) { message.scaleBy(scale_); }

} // namespace ppl
