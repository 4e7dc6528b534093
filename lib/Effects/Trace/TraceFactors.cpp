#include "Effects/Trace/TraceFactors.h"

#include "Distributions/Axes.h"
#include "Effects/Site.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl::detail {

namespace {

/// The shape of Message::logProb().
Shape termShape(const Message &site) {
  Shape shape =
      broadcastShapes(site.fn.batchShape(), site.value.shape().dropLast(site.fn.eventRank()));
  for (const Tensor &weight : {site.mask, site.scale})
    if (weight.defined())
      shape = broadcastShapes(shape, weight.shape());
  return shape;
}

void checkMarks(const Message &site) {
  if (!site.enumerated && !site.isObserved && site.infer.enumerate == Enumerate::Parallel)
    throw Error(ErrorKind::BadUsage,
                "the site is marked for enumeration, but has a single value; trace the model under "
                "enumerate(), outside whatever marks its sites");
  if (ownDim(site) && site.infer.numSamples)
    throw Error(ErrorKind::Unsupported,
                "the site has draws in place of its support, which cannot be summed out exactly; "
                "leave out numSamples");
}

} // namespace

TraceFactors::TraceFactors(const Trace &trace) {
  for (const Message &site : trace)
    if (site.type == MessageType::Sample && site.kind != SiteKind::PlateIndices)
      atSite(site, [&] { add(site); });
}

void TraceFactors::checkShape(const Message &site, const Shape &shape) const {
  for (const CondIndepStackFrame &frame : site.condIndepStack) {
    if (!frame.dim)
      continue;
    if (site.enumerated && *frame.dim <= site.enumerated->firstAvailableDim)
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("plate '{}' is at dim {}, among the axes of enumeration; make "
                              "firstAvailableDim {} or less",
                              frame.name, *frame.dim, *frame.dim - 1));
    if (differ(shape.rank() < -*frame.dim ? Size(1) : shape[*frame.dim], frame.size))
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("the log probability has shape {}, but plate '{}' has size {} at dim "
                              "{}; expand() the distribution",
                              shape.str(), frame.name, frame.size.peek(), *frame.dim));
  }
  for (int64_t dim = -shape.rank(); dim < 0; ++dim)
    if (!axisAt(site, dim, shape[dim]) && int64_t{shape[dim]} != 1)
      throw strayDim(shape, dim);
}

std::optional<AxisId> TraceFactors::axisAt(const Message &site, int64_t dim,
                                           const Size &size) const {
  if (const CondIndepStackFrame *frame = frameAt(site, dim))
    return differ(size, frame->size) ? std::nullopt : std::optional(plate(*frame));
  return size.peek() == 1 && dim != ownDim(site) ? std::nullopt : variableAt(site, dim, size);
}

void TraceFactors::add(const Message &site) {
  checkMarks(site);
  addAxes(site);
  if (const std::optional<AxisId> own = variable(site))
    enumerated_.emplace_back(&site, *own);
  const Shape shape = termShape(site);
  checkShape(site, shape);

  bool isSummed = false;
  for (int64_t axis = -shape.rank(); axis < 0; ++axis)
    if (std::optional<AxisId> id = axisAt(site, axis, shape[axis]))
      isSummed |= !FactorGraph::isPlate(*id);
  if (!isSummed || site.kind == SiteKind::Deterministic) {
    others_.push_back(&site);
    return;
  }

  const GatedLog term = splitZeros(summedTerm(site));
  graph_.addFactor(
      {.site = site.name,
       .location = site.location,
       .plates = plates(site),
       .table = {named(site, term.log), term.gate.defined() ? named(site, term.gate) : Named()},
       .scale = site.scale});
}

Named TraceFactors::named(const Message &site, const Tensor &tensor, int64_t eventRank) const {
  const Shape batch = tensor.shape().dropLast(eventRank);
  AxisIds axes;
  Shape kept;
  for (int64_t dim = -batch.rank(); dim < 0; ++dim)
    if (std::optional<AxisId> axis = axisAt(site, dim, batch[dim])) {
      axes.push_back(*axis);
      kept.append(batch[dim]);
    }
  return name(reshape(tensor, kept + tensor.shape().last(eventRank)), axes);
}

Tensor TraceFactors::inPlates(const Message &site, const Named &tensor,
                              const AxisIds &trailing) const {
  const Shape shape = plateShape(site);
  AxisIds axes;
  for (int64_t dim = -shape.rank(); dim < 0; ++dim)
    if (const CondIndepStackFrame *frame = frameAt(site, dim))
      axes.push_back(plate(*frame));
  const Shape full = graph_.shapeOf(axes);
  axes.insert(axes.end(), trailing.begin(), trailing.end());
  const Tensor aligned = align(tensor, axes);
  const Shape rest = aligned.shape().last(aligned.rank() - full.rank());
  return reshape(expand(aligned, full + rest), shape + rest);
}

} // namespace ppl::detail
