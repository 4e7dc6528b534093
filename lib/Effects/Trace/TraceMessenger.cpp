#include "ppl/Effects/TraceMessenger.h"

#include "Effects/ControlFlow/StepNames.h"
#include "Effects/Trace/ShapeTable.h"

#include <utility>

namespace ppl {

void TraceMessenger::enter() { trace_ = Trace(options_.graphType); }

void TraceMessenger::reset() {
  const Trace abandoned = std::exchange(trace_, Trace(options_.graphType));
  if (const Message *input = abandoned.find("_INPUT"))
    trace_.addNode(*input);
}

void TraceMessenger::postprocessSample(Message &message) {
  if (options_.paramOnly)
    return;
  if (message.infer.doNotTrace) {
    if (!message.infer.isAuxiliary || message.isObserved)
      throw Error(ErrorKind::BadUsage, "only an auxiliary, latent site can have doNotTrace");
  } else if (message.steps.empty()) {
    trace_.addNode(message);
  } else {
    Message node = message;
    node.name = detail::tracedName(message);
    trace_.addNode(std::move(node));
  }
}

void TraceMessenger::postprocessParam(Message &message) { trace_.addNode(message); }

void TraceMessenger::recordInput(std::any payload) {
  if (!options_.paramOnly)
    trace_.addNode({.type = MessageType::Input, .name = "_INPUT", .payload = std::move(payload)});
}

void TraceMessenger::recordReturn(Tensor value, std::any payload) {
  if (!options_.paramOnly)
    trace_.addNode({.type = MessageType::Return,
                    .name = "_RETURN",
                    .value = std::move(value),
                    .payload = std::move(payload)});
}

void TraceMessenger::explain(Error &error) const {
  bool hasSites = trace_.size() > (trace_.contains("_INPUT") ? 1 : 0);
  if (hasSites)
    detail::addShapeTable(error, trace_.nodes());
}

} // namespace ppl
