#include "ppl/Effects/Uncondition.h"

#include "ppl/Tensor/Shaping.h"

namespace ppl {

void UnconditionMessenger::processSample(Message &message) {
  if (!message.isObserved)
    return;
  message.isObserved = message.done = false;
  message.infer.wasObserved = true;
  message.infer.obs = message.value;
  // The value of a factor has no elements, so there is nothing to draw.
  message.value = message.kind == SiteKind::Factor ? zeros(message.fn.shape()) : Tensor();
}

} // namespace ppl
