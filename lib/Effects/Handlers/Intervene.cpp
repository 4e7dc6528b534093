#include "ppl/Effects/Intervene.h"

#include "Effects/NameObserver.h"

#include <algorithm>

namespace ppl {

using detail::NameObserver;

void InterveneMessenger::enter() {
  NameObserver::given("intervene", NameObserver::Target::Sample, values_.names(), location_);
}

void InterveneMessenger::processSample(Message &message) {
  if (std::ranges::find(fresh_, message.name) != fresh_.end())
    return;
  Tensor value = values_.valueFor(message);
  if (!value.defined())
    return;
  NameObserver::matched("intervene", message);

  // The fresh site passes the handlers inside again, which give it its plates, scale and steps.
  Message fresh = message;
  fresh.condIndepStack.clear();
  fresh.steps.clear();
  fresh.scale = Tensor();
  fresh_.push_back(message.name);
  try {
    applyStack(fresh);
  } catch (...) {
    fresh_.pop_back();
    throw;
  }
  fresh_.pop_back();

  message.name += "__CF";
  message.value = std::move(value);
  message.isObserved = message.done = message.stop = true;
}

} // namespace ppl
