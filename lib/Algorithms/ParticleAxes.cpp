#include "Algorithms/ParticleAxes.h"

#include "Distributions/Guards.h"
#include "Effects/Site.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl::detail {

namespace {

std::optional<int64_t> ownDim(const Message &site) {
  return site.enumerated && !site.isObserved ? site.enumerated->own : std::nullopt;
}

} // namespace

ParticleAxes::ParticleAxes(const Particle &particle) {
  for (const Message &site : particle.guide)
    add(site);
  guideVariables_ = graph_.variableCount();
  for (const Message &site : particle.model)
    add(site);
}

void ParticleAxes::add(const Message &site) {
  if (!hasTerm(site))
    return;
  for (const CondIndepStackFrame &frame : site.condIndepStack) {
    if (!frame.dim)
      continue;
    auto [plate, isNew] = plates_.try_emplace(frame.name);
    if (isNew)
      plate->second = graph_.addPlate(frame.name, frame.size);
    else if (differ(graph_.shapeOf({plate->second})[0], frame.size))
      refuse(site, ErrorKind::ShapeMismatch,
             fmt::format("plate '{}' has another size at an earlier site; give each plate its own "
                         "name",
                         frame.name));
  }
  const std::optional<int64_t> dim = ownDim(site);
  if (!dim || variables_.contains(site.enumerated->ids.at(*dim)))
    return;
  const Shape &batch = site.fn.batchShape();
  if (batch.rank() >= -*dim && batch[*dim].peek() != 1)
    throw dimConflict(*dim).atSite(site.name, site.location);
  variables_[site.enumerated->ids.at(*dim)] = graph_.addVariable(
      {site.name, site.location, site.value.size(*dim - site.fn.eventRank()), plates(site)});
}

AxisIds ParticleAxes::plates(const Message &site) const {
  AxisIds ids;
  for (const CondIndepStackFrame &frame : site.condIndepStack)
    if (frame.dim)
      ids = unite(ids, {plates_.at(frame.name)});
  return ids;
}

std::optional<AxisId> ParticleAxes::variable(const Message &site) const {
  const std::optional<int64_t> dim = ownDim(site);
  return dim ? std::optional(variables_.at(site.enumerated->ids.at(*dim))) : std::nullopt;
}

Named ParticleAxes::named(const Message &site, Tensor terms) const {
  const Shape shape = broadcastShapes(terms.shape(), plateShape(site));
  auto reject = [&](int64_t dim) {
    refuse(site, ErrorKind::ShapeMismatch,
           fmt::format("the log probability has shape {}, and its dim {} belongs to no plate and "
                       "to no enumerated site in scope; put the site in a plate, use toEvent(), or "
                       "give markov a longer history",
                       shape.str(), dim));
  };
  const EnumeratedDims &dims = *site.enumerated;
  AxisIds axes;
  std::vector<int64_t> others;
  for (int64_t dim = -shape.rank(); dim < 0; ++dim) {
    auto frame = std::ranges::find(site.condIndepStack, dim, &CondIndepStackFrame::dim);
    if (frame != site.condIndepStack.end()) {
      axes.push_back(plates_.at(frame->name));
    } else if (dim == ownDim(site) || (dim <= dims.firstAvailableDim && shape[dim].peek() != 1)) {
      auto id = dims.ids.find(dim);
      auto variable = id == dims.ids.end() ? variables_.end() : variables_.find(id->second);
      if (variable == variables_.end() ||
          differ(shape[dim], graph_.variable(variable->second).states))
        reject(dim);
      axes.push_back(variable->second);
    } else {
      others.push_back(dim);
    }
  }

  for (AxisId axis : axes) {
    if (FactorGraph::isPlate(axis))
      continue;
    for (int64_t dim : others)
      if (shape[dim].peek() != 1)
        reject(dim);
    const Variable &variable = graph_.variable(axis);
    for (AxisId plate : without(variable.plates, plates(site)))
      refuse(site, ErrorKind::Intractable,
             fmt::format("the site depends on the enumerated site '{}' but is outside its plate "
                         "'{}'; move the site into the plate",
                         variable.site, graph_.plateName(plate)));
  }
  return name(sum(expand(terms, shape), others), axes);
}

Factor ParticleAxes::factor(const Message &site) const {
  return atSite(site, [&] {
    Tensor terms = site.unscaledLogProb();
    if (const std::optional<AxisId> own = variable(site);
        own && !site.infer.numSamples && site.mask.defined()) {
      const Tensor valid = conjunction(site.fn.requirements());
      const Tensor shown = site.mask | (valid.defined() ? valid : true);
      terms = where(shown, site.fn.logProb(site.value, shown), -log(graph_.variable(*own).states));
    }
    Table table{named(site, terms), {}};
    if (!variablesOf(table).empty())
      if (const GatedLog split = splitZeros(terms); split.gate.defined())
        table = {named(site, split.log), named(site, split.gate)};
    return Factor{site.name, site.location, plates(site), table, site.scale};
  });
}

} // namespace ppl::detail
