#include "Algorithms/ParticleAxes.h"

#include "Effects/Site.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::detail {

ParticleAxes::ParticleAxes(const Particle &particle) {
  for (const Trace *sites : {&particle.guide, &particle.model}) {
    firstModelVariable_ = graph_.variableCount();
    for (const Message &site : *sites)
      if (hasTerm(site))
        atSite(site, [&] { addAxes(site); });
  }
}

Named ParticleAxes::named(const Message &site, Tensor terms) const {
  const Shape shape = broadcastShapes(terms.shape(), plateShape(site));
  auto reject = [&](int64_t dim) { throw strayDim(shape, dim).atSite(site.name, site.location); };
  const EnumeratedDims &dims = *site.enumerated;
  AxisIds axes;
  std::vector<int64_t> others;
  for (int64_t dim = -shape.rank(); dim < 0; ++dim) {
    if (const CondIndepStackFrame *frame = frameAt(site, dim)) {
      axes.push_back(plate(*frame));
    } else if (dim == ownDim(site) || (dim <= dims.firstAvailableDim && shape[dim].peek() != 1)) {
      const std::optional<AxisId> axis = variableAt(site, dim, shape[dim]);
      if (!axis)
        reject(dim);
      axes.push_back(*axis);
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
    graph_.requireInside(axis, plates(site), site.name, site.location);
  }
  return name(sum(expand(terms, shape), others), axes);
}

Factor ParticleAxes::factor(const Message &site) const {
  return atSite(site, [&] {
    const Tensor terms = summedTerm(site);
    Weights table{named(site, terms), {}};
    if (!variablesOf(table).empty())
      if (const GatedLog split = splitZeros(terms); split.gate.defined())
        table = {named(site, split.log), named(site, split.gate)};
    return Factor{site.name, site.location, plates(site), table, site.scale};
  });
}

} // namespace ppl::detail
