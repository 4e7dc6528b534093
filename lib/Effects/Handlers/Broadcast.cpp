#include "ppl/Effects/Broadcast.h"

#include "Effects/Site.h"

#include <fmt/core.h>

namespace ppl {

void BroadcastMessenger::processSample(Message &message) {
  if (message.kind == SiteKind::PlateIndices || message.done)
    return;
  Shape batch = message.fn.batchShape();
  bool widened = false;
  for (const CondIndepStackFrame &frame : message.condIndepStack) {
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
                              message.fn.batchShape().str()));
    // A plate that has one element now may have more for other data.
    if (differs || (detail::isStaticOne(extent) && !detail::isStaticOne(frame.size))) {
      batch = batch.with(*frame.dim, frame.size);
      widened = true;
    }
  }
  if (widened)
    message.fn = message.fn.expand(batch);
}

} // namespace ppl
