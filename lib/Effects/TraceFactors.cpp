#include "Effects/TraceFactors.h"

#include "Distributions/Axes.h"
#include "Distributions/Guards.h"
#include "Effects/Site.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl::detail {

namespace {

/// The axis of the site's own values. A condition further out may have observed the site after all.
std::optional<int64_t> ownDim(const Message &site) {
  return site.enumerated && !site.isObserved ? site.enumerated->own : std::nullopt;
}

const CondIndepStackFrame *frameAt(const Message &site, int64_t dim) {
  auto found = std::ranges::find(site.condIndepStack, dim, &CondIndepStackFrame::dim);
  return found == site.condIndepStack.end() ? nullptr : &*found;
}

/// The term of an enumerated site, which sums to 1 under a false mask, whatever its parameters.
Tensor ownTerm(const Message &site, const Size &states) {
  const Tensor valid = site.mask.defined() ? conjunction(site.fn.requirements()) : Tensor();
  if (!valid.defined())
    return site.fn.logProb(site.value);
  const Tensor shown = site.mask | valid;
  return where(shown, site.fn.logProb(site.value, shown), -log(states));
}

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
  const std::optional<int64_t> dim = ownDim(site);
  if (dim && site.infer.numSamples)
    throw Error(ErrorKind::Unsupported,
                "the site has draws in place of its support, which cannot be summed out exactly; "
                "leave out numSamples");
  const Shape &batch = site.fn.batchShape();
  if (dim && batch.rank() >= -*dim && !frameAt(site, *dim) && int64_t{batch[*dim]} != 1)
    throw dimConflict(*dim);
}

} // namespace

TraceFactors::TraceFactors(const Trace &trace) {
  for (const Message &site : trace)
    if (site.type == MessageType::Sample && site.kind != SiteKind::PlateIndices)
      atSite(site, [&] { add(site); });
}

AxisIds TraceFactors::addPlates(const Message &site) {
  AxisIds plates;
  for (const CondIndepStackFrame &frame : site.condIndepStack) {
    if (!frame.dim)
      continue;
    auto [plate, isNew] = plates_.try_emplace(frame.name);
    if (isNew)
      plate->second = graph_.addPlate(frame.name, frame.size);
    else if (differ(graph_.shapeOf({plate->second})[0], frame.size))
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("plate '{}' has size {} here, and another size at an earlier site; "
                              "give each plate its own name",
                              frame.name, frame.size.peek()));
    plates = unite(plates, {plate->second});
  }
  return plates;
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
      throw Error(
          ErrorKind::ShapeMismatch,
          fmt::format("the log probability has shape {}, and its dim {} belongs to no plate "
                      "and to no enumerated site in scope; put the site in a plate, use "
                      "toEvent(), or give markov a longer history",
                      shape.str(), dim));
}

std::optional<AxisId> TraceFactors::axisAt(const Message &site, int64_t dim,
                                           const Size &size) const {
  if (const CondIndepStackFrame *frame = frameAt(site, dim))
    return differ(size, frame->size) ? std::nullopt : std::optional(plates_.at(frame->name));
  if (!site.enumerated || !site.enumerated->ids.contains(dim))
    return {};
  auto variable = variables_.find(site.enumerated->ids.at(dim));
  if (variable == variables_.end() || differ(size, graph_.variable(variable->second).states) ||
      (size.peek() == 1 && dim != ownDim(site)))
    return {};
  return variable->second;
}

void TraceFactors::add(const Message &site) {
  checkMarks(site);
  const AxisIds plates = addPlates(site);
  const std::optional<int64_t> dim = ownDim(site);
  const Size states = dim ? site.fn.family().supportValues().size(0) : Size();
  if (dim) {
    enumerated_.emplace_back(&site, graph_.addVariable({site.name, site.location, states, plates}));
    variables_[site.enumerated->ids.at(*dim)] = enumerated_.back().second;
  }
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

  const GatedLog term = splitZeros(dim ? ownTerm(site, states) : site.unscaledLogProb());
  graph_.addFactor(
      {.site = site.name,
       .location = site.location,
       .plates = plates,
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
      axes.push_back(plates_.at(frame->name));
  const Shape full = graph_.shapeOf(axes);
  axes.insert(axes.end(), trailing.begin(), trailing.end());
  const Tensor aligned = align(tensor, axes);
  const Shape rest = aligned.shape().last(aligned.rank() - full.rank());
  return reshape(expand(aligned, full + rest), shape + rest);
}

} // namespace ppl::detail
