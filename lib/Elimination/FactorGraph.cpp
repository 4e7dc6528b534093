#include "Elimination/FactorGraph.h"

#include "Elimination/Eliminator.h"
#include "Tensor/Derivatives/Adjoint.h"
#include "Tensor/Failure.h"
#include "Tensor/Limits.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/format.h>

#include <algorithm>

namespace ppl::detail {

using Semiring = Eliminator::Semiring;

AxisIds variablesOf(const Weights &table) {
  AxisIds axes = table.axes();
  std::erase_if(axes, FactorGraph::isPlate);
  return axes;
}

AxisId FactorGraph::addPlate(std::string name, Size size) {
  plates_.emplace_back(std::move(name), std::move(size));
  return firstPlate + static_cast<AxisId>(plates_.size()) - 1;
}

AxisId FactorGraph::addVariable(Variable variable) {
  std::ranges::sort(variable.plates);
  variables_.push_back(std::move(variable));
  return variableCount() - 1;
}

void FactorGraph::addFactor(Factor factor) {
  std::ranges::sort(factor.plates);
  for (AxisId axis : variablesOf(factor.table))
    requireInside(axis, factor.plates, factor.site, factor.location);
  if (factor.scale.defined() && peekCount(factor.scale.shape()) != 1)
    throw Error(ErrorKind::EnumerationScale,
                fmt::format("a scale multiplies the logarithm of a whole sum over enumerated "
                            "sites, so it must be one number, but its shape is {}",
                            factor.scale.shape().str()),
                factor.location)
        .atSite(factor.site);
  if (factor.scale.defined())
    factor.scale = reshape(factor.scale, {});
  factors_.push_back(std::move(factor));
}

void FactorGraph::requireInside(AxisId axis, const AxisIds &plates, const std::string &site,
                                Location location) const {
  if (const AxisIds outside = without(variable(axis).plates, plates); !outside.empty())
    throw Error(
        ErrorKind::Intractable,
        fmt::format("the site depends on the enumerated site '{}' but is outside its plate '{}', "
                    "whose elements are then not independent; move the site into the plate",
                    variable(axis).site, plateName(outside.front())),
        location)
        .atSite(site);
}

Shape FactorGraph::shapeOf(const AxisIds &axes) const {
  Shape shape;
  for (AxisId axis : axes)
    shape.append(isPlate(axis) ? plates_[axis - firstPlate].second : variable(axis).states);
  return shape;
}

void FactorGraph::checkSize(const AxisIds &axes) const {
  double count = 1;
  for (const Size &size : shapeOf(axes))
    count *= static_cast<double>(std::max<int64_t>(size.peek(), 1));
  if (count <= static_cast<double>(limits::tableElements))
    return;
  constexpr size_t mostNames = 8;
  std::vector<std::string> sites;
  Location location;
  for (AxisId axis : axes)
    if (!isPlate(axis) && std::ranges::count(sites, variable(axis).site) == 0) {
      sites.push_back(variable(axis).site);
      location = variable(axis).location;
    }
  std::string others;
  if (sites.size() > mostNames) {
    others = fmt::format(" and {} more", sites.size() - mostNames);
    sites.resize(mostNames);
  }
  throw Error(ErrorKind::TooLarge,
              fmt::format("summing over the enumerated sites '{}'{} needs a table of {:.3g} "
                          "elements, and the limit is {}; let each term depend on fewer of them",
                          fmt::join(sites, "', '"), others, count, limits::tableElements),
              location);
}

FactorGraph::Total FactorGraph::total() const { return Eliminator(*this, Semiring::Sum).total(); }

std::vector<Named> FactorGraph::sumFrom(AxisId first) const {
  const Eliminator eliminator(*this, Semiring::Sum, first);
  eliminator.total().enforceChecks();
  return eliminator.remainder();
}

void FactorGraph::Total::enforceChecks() const {
  for (const auto &[site, check] : checks) {
    if (auto failure = describeFailure(check.holds, check.value))
      throw Error(check.kind, fmt::format("{}, but {}", check.statement, *failure), check.location)
          .atSite(site);
    if (Recording *recording = Recording::current())
      recording->repeatAtBind(check);
  }
}

FactorGraph FactorGraph::unscaled() const {
  FactorGraph copy = *this;
  for (Factor &factor : copy.factors_)
    factor.scale = {};
  return copy;
}

// A state's probability is the derivative of the log total with respect to a log weight on it.
FactorGraph::Posterior FactorGraph::marginals(const AxisIds &variables) const {
  FactorGraph probed = unscaled();
  std::vector<Tensor> probes;
  for (AxisId axis : variables) {
    const Variable &own = variable(axis);
    AxisIds axes = unite({axis}, own.plates);
    probes.push_back(makeAlias(zeros(shapeOf(axes))));
    probed.addFactor({own.site, own.location, own.plates, {{axes, probes.back()}, {}}, {}});
  }
  Posterior posterior{probed.total().log, {}};
  auto slopes = derivatives::pullBack({posterior.logTotal}, {Adjoint{1.0}}, probes);
  for (size_t i = 0; i < variables.size(); ++i)
    posterior.values[variables[i]] = {unite({variables[i]}, variable(variables[i]).plates),
                                      slopes[i].value_or(Adjoint{probes[i]}).selected()};
  return posterior;
}

FactorGraph::Posterior FactorGraph::assign(const Noise &noise) const {
  Eliminator eliminator(unscaled(), noise ? Semiring::Sum : Semiring::Max);
  Posterior posterior{eliminator.total().log, eliminator.assign(noise)};
  std::erase_if(posterior.values,
                [&](const auto &entry) { return entry.first >= variableCount(); });
  return posterior;
}

} // namespace ppl::detail
