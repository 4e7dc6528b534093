// What a plate does to the messages in its scope.

#include "Effects/Plates/PlateState.h"
#include "Effects/Site.h"
#include "Effects/Stack.h"
#include "ppl/Effects/Broadcast.h"
#include "ppl/Tensor/Shaping.h"

#include <fmt/core.h>

namespace ppl {

using detail::PlateState;

Tensor detail::selectIndices(const Plate &plate, const Tensor &value, int64_t axis, bool isWhole) {
  if (value.rank() < -axis || detail::isStaticOne(value.size(axis)))
    return value;
  if (detail::differ(value.size(axis), plate.size())) {
    // The conversion notes that this rests on a size of 1.
    if (static_cast<int64_t>(value.size(axis)) == 1)
      return value;
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("plate '{}' has full size {}, but the tensor to subsample has shape {} "
                            "and the plate falls on its axis {}; check eventDim",
                            plate.name(), plate.size().peek(), value.shape().str(), axis));
  }
  if (isWhole)
    return value;
  Shape shape(std::vector<int64_t>(value.rank(), 1));
  return gather(value, axis, reshape(plate.indices(), shape.with(axis, plate.subsampleSize())));
}

void IndepMessenger::enter() {
  if (counter_ > 0)
    return;
  PlateState &state = *plate_.state_;
  if (state.use == PlateState::sequential)
    throw Error(ErrorKind::BadPlate,
                fmt::format("plate '{}' has been looped over, and cannot also be vectorised; make "
                            "a second plate for the scope",
                            state.name),
                state.location);
  dim_ = detail::Stack::current().dims.allocate(state.name, plate_.dim(), state.location);
  state.use = *dim_;
}

void IndepMessenger::exit() noexcept {
  if (dim_)
    detail::Stack::current().dims.release(*dim_);
}

void IndepMessenger::process(Message &message) {
  message.condIndepStack.insert(message.condIndepStack.begin(), frame());
}

CondIndepStackFrame IndepMessenger::frame() const {
  const PlateState &state = *plate_.state_;
  return {state.name, dim_, state.subsampleSize, state.size, counter_, state.location};
}

void SubsampleMessenger::process(Message &message) {
  IndepMessenger::process(message);
  if (const Tensor &scale = plate().state_->scale; scale.defined())
    message.scaleBy(scale);
}

void SubsampleMessenger::postprocess(Message &message) {
  bool selects = message.type == MessageType::Param || message.type == MessageType::Subsample;
  if (selects && dim() && message.eventDim)
    message.value = detail::selectIndices(plate(), message.value, *dim() - *message.eventDim,
                                          plate().state_->whole);
}

void PlateMessenger::process(Message &message) {
  SubsampleMessenger::process(message);
  if (message.type == MessageType::Sample)
    BroadcastMessenger().processSample(message);
}

} // namespace ppl
