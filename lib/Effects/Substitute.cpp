#include "ppl/Effects/Substitute.h"

namespace ppl {

void SubstituteMessenger::enter() {}

void SubstituteMessenger::processParam(Message &message) {
  if (values_.contains(message.name))
    message.value = values_.given(message.name);
}

} // namespace ppl
