// What a plate does to the messages in its scope.

#include "Effects/PlateState.h"
#include "Effects/Site.h"
#include "Effects/Stack.h"
#include "ppl/Tensor/Shaping.h"

#include <fmt/core.h>

namespace ppl {

using detail::PlateState;

namespace {

/// Expands the distribution of a site along the axis of each vectorised plate round it.
void broadcastToPlates(Message &site) {
  Shape batch = site.fn.batchShape();
  bool widened = false;
  for (const CondIndepStackFrame &frame : site.condIndepStack) {
    if (!frame.dim)
      continue;
    for (; batch.rank() < -*frame.dim; widened = true)
      batch = Shape{1} + batch;
    const Size &extent = batch[*frame.dim];
    bool differs = detail::differ(extent, frame.size);
    if (differs && extent.peek() != 1)
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("plate '{}' has size {} at dim {}, but the distribution has batch "
                              "shape {}; move the plate with .dim, or the axis with toEvent()",
                              frame.name, frame.size.peek(), *frame.dim,
                              site.fn.batchShape().str()));
    // A plate that has one element now may have more for other data.
    if (differs || (detail::isStaticOne(extent) && !detail::isStaticOne(frame.size))) {
      batch = batch.with(*frame.dim, frame.size);
      widened = true;
    }
  }
  if (widened)
    site.fn = site.fn.expand(batch);
}

/// The elements of `value` at the plate's indices along an axis, unless it broadcasts there.
Tensor selectIndices(const PlateState &plate, const Tensor &value, int64_t axis) {
  if (value.rank() < -axis || detail::isStaticOne(value.size(axis)))
    return value;
  if (detail::differ(value.size(axis), plate.size)) {
    // The conversion notes that this rests on a size of 1.
    if (static_cast<int64_t>(value.size(axis)) == 1)
      return value;
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("plate '{}' has full size {}, but the tensor to subsample has shape {} "
                            "and the plate falls on its axis {}; check eventDim",
                            plate.name, plate.size.peek(), value.shape().str(), axis));
  }
  if (plate.whole)
    return value;
  Shape shape(std::vector<int64_t>(value.rank(), 1));
  return gather(value, axis, reshape(plate.indices, shape.with(axis, plate.subsampleSize)));
}

} // namespace

void PlateMessenger::enter() {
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

void PlateMessenger::exit() noexcept {
  if (dim_)
    detail::Stack::current().dims.release(*dim_);
}

void PlateMessenger::process(Message &message) {
  const PlateState &state = *plate_.state_;
  message.condIndepStack.insert(
      message.condIndepStack.begin(),
      {state.name, dim_, state.subsampleSize, state.size, counter_, state.location});
  if (state.scale.defined())
    message.scaleBy(state.scale);
  if (message.type == MessageType::Sample && message.kind != SiteKind::PlateIndices &&
      !message.done)
    broadcastToPlates(message);
}

void PlateMessenger::postprocess(Message &message) {
  bool selects = message.type == MessageType::Param || message.type == MessageType::Subsample;
  if (selects && dim_ && message.eventDim)
    message.value = selectIndices(*plate_.state_, message.value, *dim_ - *message.eventDim);
}

} // namespace ppl
