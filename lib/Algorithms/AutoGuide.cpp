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

namespace ppl {

using namespace detail;

namespace {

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
  return family_->visit(store, loc, [&](const Message &site) {
    return fitsWhole(site)
               ? bijectTo(site.fn.support()).forward(atSteps(site, loc.given(site.name)))
               : Tensor();
  });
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
  auto boundsOf = [](const Message &site) {
    const Constraint support = coreOf(site.fn.support());
    if (support.eventRank() > 0 || !fitsWhole(site))
      return Tensor();
    const Bounds bounds = extentOf(support);
    return broadcastAndStack({bounds.lower, bounds.upper});
  };
  const Data here = family_->visit(store, loc, boundsOf);
  const Data elsewhere = family_->visit(store, moved, boundsOf);

  std::map<std::string, int64_t> depths;
  const Data values = family_->visit(store, loc, [&](const Message &site) {
    const std::string &name = site.name;
    const auto [depth, isNew] = depths.try_emplace(name, std::ssize(site.steps));
    if (isNew && !(here.contains(name) && sameValue(here.given(name), elsewhere.given(name))))
      depth->second = -1;
    if (depth->second < 0)
      return Tensor();
    const Tensor centre = atSteps(site, loc.given(name));
    const Tensor spread = atSteps(site, expand(scale.given(name), loc.given(name).shape()));
    // The bijection may decrease.
    const Transform bijection = bijectTo(coreOf(site.fn.support()));
    const Tensor z = withTrailingAxes(deviations, centre.rank());
    const Tensor a = bijection.forward(centre + z * spread);
    const Tensor b = bijection.forward(centre - z * spread);
    return where(z > 0, maximum(a, b), minimum(a, b));
  });
  Data result;
  for (const std::string &name : values.keys()) {
    // The axis of the probabilities goes before those of the steps.
    Tensor value = values.given(name);
    for (int64_t axis = depths.at(name); axis > 0; --axis)
      value = transpose(value, axis - 1, axis);
    result.set(name, value);
  }
  const Data draws = family_->drawFollowers(store);
  for (const std::string &name : draws.keys())
    if (const Tensor own = draws.given(name); result.contains(name))
      result.set(name, sort(own, 0)[floor(tensor(probabilities) * Tensor(own.size(0)))]);
  return result;
}

} // namespace ppl
