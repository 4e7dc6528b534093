#include "ppl/Effects/Lift.h"

#include "Effects/Site.h"
#include "Effects/Stack.h"

#include <algorithm>

namespace ppl {

namespace {

/// Whether the compiler is recording a scan that began inside a messenger.
bool isInRecordedScan(const Messenger &messenger) {
  const detail::Stack &stack = detail::Stack::current();
  return stack.recorder &&
         std::any_of(std::ranges::find(stack.messengers, &messenger), stack.messengers.end(),
                     [](const Messenger *inner) {
                       return dynamic_cast<const detail::StepMessenger *>(inner) != nullptr;
                     });
}

} // namespace

Distribution Priors::find(const std::string &name) const {
  auto found = table_.find(name);
  return found == table_.end() ? all_ : found->second;
}

void LiftMessenger::processParam(Message &message) {
  auto earlier = values_.find(message.name);
  Tensor value = earlier == values_.end() ? Tensor() : earlier->second;
  Distribution prior = priors_.find(message.name);
  if (priors_.function()) {
    if (!value.defined())
      value = message.value.defined() ? message.value : priors_.function()(message);
    if (value.defined())
      prior = detail::unscoredPoint(value, value.rank());
  }
  if (!prior.defined())
    return;
  if (earlier == values_.end() && isInRecordedScan(*this))
    throw Error(ErrorKind::Unsupported, "the param is first called inside a scan, where its site "
                                        "would be one for each step; call it before the scan");
  message.type = MessageType::Sample;
  message.fn = std::move(prior);
  message.infer = {};
  values_[message.name] = value;
  if (value.defined()) {
    message.value = std::move(value);
    message.isObserved = message.done = message.stop = true;
  }
}

void LiftMessenger::postprocessSample(Message &message) {
  if (auto lifted = values_.find(message.name);
      lifted != values_.end() && !lifted->second.defined())
    lifted->second = message.value;
}

} // namespace ppl
