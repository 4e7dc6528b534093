// What is asked of a fitted automatic guide.

#include "Algorithms/AutoFamily.h"
#include "Algorithms/Particle.h"
#include "Distributions/Axes.h"
#include "Distributions/Supports/Constraints.h"
#include "Effects/ControlFlow/StepNames.h"
#include "Effects/Site.h"
#include "ppl/Distributions/Distributions.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace ppl {

using namespace detail;

namespace {

/// The values of sites, in which the steps of a scan are stacked under one name.
Data gathered(const Trace &sites, int64_t leadingAxes) {
  Data result;
  for (const Message &site : sites) {
    const std::string name(site.steps.empty() ? site.name : plainName(site.name));
    if (result.contains(name))
      continue;
    Tensor value = site.steps.empty() ? site.value : sites.stacked(name);
    for (int64_t axis = leadingAxes * std::ssize(site.steps); axis > 0; --axis)
      value = transpose(value, axis - 1, axis);
    result.set(name, valueOf(value));
  }
  return result;
}

/// Whether the bounds of a site's support fit its whole coordinates, and not only a subsample.
bool fitsWhole(const Message &site) {
  const Shape bounds = parameterShapeOf(site.fn.support());
  return std::ranges::none_of(site.condIndepStack, [&](const CondIndepStackFrame &plate) {
    const int64_t axis = plate.dim.value_or(0) - site.fn.eventRank();
    return plate.dim && subsamples(plate) && bounds.rank() >= -axis && bounds[axis].peek() != 1;
  });
}

} // namespace

void AutoGuide::operator()(const Data &data) const { family_->run(data); }

Data AutoGuide::median(const ParamStore &store) const {
  const Data loc = family_->marginals(store).loc;
  Trace sites;
  family_->visit(store, loc, [&](const Message &site) {
    const std::string name = tracedName(site);
    if (fitsWhole(site))
      sites.addNode({.name = name,
                     .value = bijectTo(site.fn.support()).forward(loc.given(name)),
                     .steps = site.steps});
  });
  return gathered(sites, 0);
}

Data AutoGuide::quantiles(const ParamStore &store, const std::vector<double> &probabilities) const {
  for (double probability : probabilities)
    if (!(probability > 0 && probability < 1))
      throw Error(ErrorKind::BadUsage,
                  fmt::format("a probability is {}, but must lie between 0 and 1", probability));
  const auto [loc, scale] = family_->marginals(store);
  const Tensor deviations = Normal(0, 1).icdf(tensor(probabilities));

  // A support is fixed if it stays as it is when the sites before it move, each by another amount.
  Data moved;
  for (const std::string &name : loc.keys())
    moved.set(name, loc.given(name) + sqrt(moved.size() + 1.0) * scale.given(name));
  std::map<std::string, Bounds> elsewhere;
  family_->visit(store, moved, [&](const Message &site) {
    elsewhere[tracedName(site)] = extentOf(coreOf(site.fn.support()));
  });

  std::vector<Message> found;
  std::set<std::string> leftOut;
  family_->visit(store, loc, [&](const Message &site) {
    const std::string name = tracedName(site);
    const Constraint support = coreOf(site.fn.support());
    const Bounds here = extentOf(support), &there = elsewhere.at(name);
    if (support.eventRank() > 0 || !fitsWhole(site) ||
        !all((here.lower == there.lower) & (here.upper == there.upper)).item<bool>()) {
      leftOut.insert(site.name);
      return;
    }
    // The bijection may decrease.
    const Tensor z = withTrailingAxes(deviations, loc.given(name).rank());
    const Tensor a = bijectTo(support).forward(loc.given(name) + z * scale.given(name));
    const Tensor b = bijectTo(support).forward(loc.given(name) - z * scale.given(name));
    found.push_back(
        {.name = name, .value = where(z > 0, maximum(a, b), minimum(a, b)), .steps = site.steps});
  });
  Trace sites;
  for (Message &site : found)
    if (site.steps.empty() || !leftOut.contains(std::string(plainName(site.name))))
      sites.addNode(std::move(site));
  return gathered(sites, 1);
}

} // namespace ppl
