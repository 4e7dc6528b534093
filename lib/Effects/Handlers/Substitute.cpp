#include "ppl/Effects/Substitute.h"

#include "Effects/NameObserver.h"

namespace ppl {

using detail::NameObserver;

void SubstituteMessenger::enter() {
  NameObserver::given("substitute", NameObserver::Target::Param, values_.keys());
}

void SubstituteMessenger::processParam(Message &message) {
  NameObserver::matched("substitute", message);
  if (values_.contains(message.name))
    message.value = values_.given(message.name);
}

} // namespace ppl
