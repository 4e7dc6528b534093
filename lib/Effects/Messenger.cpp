#include "ppl/Effects/Messenger.h"

namespace ppl {

void Messenger::process(Message &message) {
  if (message.type == MessageType::Sample)
    processSample(message);
  else if (message.type == MessageType::Param)
    processParam(message);
}

void Messenger::postprocess(Message &message) {
  if (message.type == MessageType::Sample)
    postprocessSample(message);
  else if (message.type == MessageType::Param)
    postprocessParam(message);
}

} // namespace ppl
