#include "ppl/Effects/Condition.h"

#include "Effects/NameObserver.h"

namespace ppl {

using detail::NameObserver;

void ConditionMessenger::enter() {
  NameObserver::given("condition", NameObserver::Target::Sample, values_.names(), location_);
}

void ConditionMessenger::processSample(Message &message) {
  Tensor value = values_.valueFor(message);
  if (!value.defined())
    return;
  message.value = std::move(value);
  message.isObserved = true;
  NameObserver::matched("condition", message);
}

} // namespace ppl
