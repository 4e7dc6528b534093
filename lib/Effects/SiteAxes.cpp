#include "Effects/SiteAxes.h"

#include "Distributions/Guards.h"
#include "Effects/Site.h"
#include "ppl/Tensor/Elementwise.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl::detail {

std::optional<int64_t> ownDim(const Message &site) {
  return site.enumerated && !site.isObserved ? site.enumerated->own : std::nullopt;
}

const CondIndepStackFrame *frameAt(const Message &site, int64_t dim) {
  auto found = std::ranges::find(site.condIndepStack, dim, &CondIndepStackFrame::dim);
  return found == site.condIndepStack.end() ? nullptr : &*found;
}

AxisIds SiteAxes::plates(const Message &site) const {
  AxisIds ids;
  for (const CondIndepStackFrame &frame : site.condIndepStack)
    if (frame.dim)
      ids = unite(ids, {plate(frame)});
  return ids;
}

std::optional<AxisId> SiteAxes::variable(const Message &site) const {
  const std::optional<int64_t> dim = ownDim(site);
  return dim ? std::optional(variables_.at(site.enumerated->ids.at(*dim))) : std::nullopt;
}

void SiteAxes::addAxes(const Message &site) {
  for (const CondIndepStackFrame &frame : site.condIndepStack) {
    if (!frame.dim)
      continue;
    auto [known, isNew] = plates_.try_emplace(frame.name);
    if (isNew)
      known->second = graph_.addPlate(frame.name, frame.size);
    else if (differ(graph_.shapeOf({known->second})[0], frame.size))
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("plate '{}' has size {} here, and another size at an earlier site; "
                              "give each plate its own name",
                              frame.name, frame.size.peek()));
  }
  const std::optional<int64_t> dim = ownDim(site);
  if (!dim || variables_.contains(site.enumerated->ids.at(*dim)))
    return;
  const Shape &batch = site.fn.batchShape();
  if (batch.rank() >= -*dim && !frameAt(site, *dim) && int64_t{batch[*dim]} != 1)
    throw dimConflict(*dim);
  const Size states = site.infer.numSamples ? Size(*site.infer.numSamples)
                                            : site.fn.family().supportValues().size(0);
  variables_[site.enumerated->ids.at(*dim)] =
      graph_.addVariable({site.name, site.location, states, plates(site)});
}

std::optional<AxisId> SiteAxes::variableAt(const Message &site, int64_t dim,
                                           const Size &states) const {
  if (!site.enumerated || !site.enumerated->ids.contains(dim))
    return {};
  auto found = variables_.find(site.enumerated->ids.at(dim));
  if (found == variables_.end() || differ(states, graph_.variable(found->second).states))
    return {};
  return found->second;
}

Error SiteAxes::strayDim(const Shape &shape, int64_t dim) {
  return {ErrorKind::ShapeMismatch,
          fmt::format("the log probability has shape {}, and its dim {} belongs to no plate and to "
                      "no enumerated site in scope; put the site in a plate, use toEvent(), or "
                      "give markov a longer history",
                      shape.str(), dim)};
}

Tensor SiteAxes::summedTerm(const Message &site) const {
  const std::optional<AxisId> own = variable(site);
  if (!own || site.infer.numSamples)
    return site.unscaledLogProb();
  const Tensor valid = site.mask.defined() ? conjunction(site.fn.requirements()) : Tensor();
  if (!valid.defined())
    return site.fn.logProb(site.value);
  const Tensor shown = site.mask | valid;
  return where(shown, site.fn.logProb(site.value, shown), -log(graph_.variable(*own).states));
}

} // namespace ppl::detail
