#include "ppl/Effects/Escape.h"

#include "Effects/Stack.h"
#include "ppl/Effects/Block.h"

namespace ppl {

void NonlocalExit::resetStack() const {
  const std::vector<Messenger *> &stack = detail::Stack::current().messengers;
  for (size_t i = stack.size(); i-- > 0;) {
    stack[i]->reset();
    if (const auto *block = dynamic_cast<BlockMessenger *>(stack[i]); block && block->hides(*site_))
      return;
  }
}

EscapeMessenger::EscapeMessenger(Test escapeFn, std::source_location location)
    : escapeFn_(std::move(escapeFn)) {
  if (!escapeFn_)
    throw Error(ErrorKind::BadUsage, "escape is given an empty function", location);
}

void EscapeMessenger::processSample(Message &message) {
  if (!escapeFn_(message))
    return;
  // The copy keeps the steps, which the scans inside take off again.
  message.continuation = [site = message](Message &) { throw NonlocalExit(site); };
  message.done = message.stop = true;
}

} // namespace ppl
