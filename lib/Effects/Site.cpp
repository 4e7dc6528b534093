#include "Effects/Site.h"

#include "Effects/Stack.h"
#include "Tensor/Graph/Recording.h"
#include "ppl/Distributions/Families.h"
#include "ppl/Effects/Validation.h"

#include <fmt/core.h>

namespace ppl::detail {

namespace {

/// Widens `batch` by the shape of one part of a site, by the sizes that both have now.
void join(Shape &batch, const Shape &part, std::string_view what) {
  if (part.empty())
    return;
  if (part.rank() > batch.rank())
    batch = part.first(part.rank() - batch.rank()) + batch;
  for (int64_t axis = -1; axis >= -part.rank(); --axis) {
    if (!differ(batch[axis], part[axis]) || part[axis].peek() == 1)
      continue;
    if (batch[axis].peek() != 1)
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("{} {}, which does not broadcast with the site's batch shape {}",
                              what, part.str(), batch.str()));
    batch = batch.with(axis, part[axis]);
  }
}

void checkShapes(const Message &site) {
  Shape batch = site.fn.batchShape();
  if (site.value.defined()) {
    const Shape &shape = site.value.shape();
    const Shape &event = site.fn.eventShape();
    if (shape.rank() < event.rank() || !compatible(shape.last(event.rank()), event))
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("the value has shape {}, which does not end in the event shape {}",
                              shape.str(), event.str()));
    join(batch, shape.dropLast(event.rank()), "the value has batch shape");
  }
  if (site.mask.defined())
    join(batch, site.mask.shape(), "the mask has shape");
  if (site.scale.defined())
    join(batch, site.scale.shape(), "the scale has shape");
}

} // namespace

void checkSampleSite(const Message &site) {
  if (site.isObserved && !site.value.defined())
    throw Error(ErrorKind::BadUsage, "the site is observed, but its value is undefined");
  // The plate checks its own indices, whose number a handler may change.
  if (site.kind == SiteKind::PlateIndices)
    return;
  // Nothing will score what a handler has both settled and hidden.
  if (site.done && site.stop)
    return;
  checkShapes(site);
  if (site.kind != SiteKind::Random || (!Stack::current().validates && !site.stop) ||
      (!isValidationEnabled() && !Recording::current()))
    return;
  site.fn.validate(site.mask);
  if (site.isObserved)
    site.fn.validateValue(site.value, site.mask);
}

Tensor draw(const Message &site, const Shape &sampleShape) {
  return site.fn.hasRsample() ? site.fn.rsample(sampleShape, site.mask)
                              : site.fn.sample(sampleShape, site.mask);
}

Distribution unscoredPoint(const Tensor &value, int64_t eventRank) {
  return Delta(value, {.eventDim = eventRank}).mask(false);
}

Shape plateShape(const Message &site) {
  Shape shape;
  for (const CondIndepStackFrame &frame : site.condIndepStack) {
    if (!frame.dim)
      continue;
    while (shape.rank() < -*frame.dim)
      shape = Shape{1} + shape;
    shape = shape.with(*frame.dim, frame.size);
  }
  return shape;
}

Error dimConflict(int64_t dim) {
  return {ErrorKind::ShapeMismatch,
          fmt::format("the site is enumerated along dim {}, but its distribution already varies "
                      "there; give markov or scan a longer history, or enumerate a lower "
                      "firstAvailableDim",
                      dim)};
}

} // namespace ppl::detail
