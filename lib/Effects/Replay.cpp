#include "ppl/Effects/Replay.h"

#include "Effects/Site.h"

#include <fmt/core.h>

namespace ppl {

ReplayMessenger::ReplayMessenger(SiteValues values, ReplayOptions options,
                                 std::source_location location)
    : values_(std::move(values)), params_(std::move(options.params)), location_(location) {
  if (!values_.table() && !values_.trace() && params_.empty())
    throw Error(ErrorKind::BadReplay, "replay needs a trace, a table of values, or params",
                location_);
}

void ReplayMessenger::processSample(Message &message) {
  if (message.isObserved)
    return;
  const Message *recorded = values_.trace() ? values_.trace()->find(message.name) : nullptr;
  if (recorded && (recorded->type != MessageType::Sample || recorded->isObserved))
    throw Error(ErrorKind::BadReplay,
                fmt::format("the site is latent, but in the trace that is replayed it is {}{}; use "
                            "condition to impose such a value",
                            recorded->isObserved ? "observed" : "no sample site",
                            detail::at(recorded->location)));
  Tensor value = recorded ? recorded->value : values_.find(message.name);
  if (!value.defined())
    return;
  message.value = std::move(value);
  message.infer = recorded ? recorded->infer : Infer();
  message.done = true;
}

void ReplayMessenger::processParam(Message &message) {
  if (!params_.contains(message.name))
    return;
  message.value = params_.given(message.name);
  message.done = true;
}

} // namespace ppl
