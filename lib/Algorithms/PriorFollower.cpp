#include "Algorithms/PriorFollower.h"

#include "Distributions/StandardForm.h"
#include "ppl/Distributions/Transform.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::detail {

namespace {

/// The centre and the width of each element's prior. Those of a vector are conditional on the
/// elements before it. A scan's sites have none, since a carry has no value at the centre.
std::optional<StandardForm> elementwiseForm(const Message &site) {
  if (!site.steps.empty() || site.mask.defined())
    return std::nullopt;
  std::optional<StandardForm> form = StandardForm::of(site.fn);
  if (form && form->isVector)
    form->scale = diagonal(form->scale);
  return form;
}

} // namespace

PriorFollower::Dependence PriorFollower::dependenceOf(const Message &site) {
  const std::optional<StandardForm> form = elementwiseForm(site);
  auto moves = [&](const Tensor &x) { return rawNode(atCentre_(x)) != rawNode(x); };
  return form ? Dependence{moves(form->loc), moves(form->scale)} : Dependence{};
}

PriorFollower::Move PriorFollower::moveOf(const Message &site, const Tensor &loc,
                                          const Tensor &scale, const Tensor &weight) {
  const std::optional<StandardForm> form = elementwiseForm(site);
  if (!form)
    return {0.0, 0.0};
  // The prior's shares of the guide's precision: at the centre, and here.
  const Tensor centralScale = atCentre_(form->scale);
  const Tensor central = minimum(square(scale / centralScale), 1.0);
  const Tensor present = central * square(centralScale / form->scale);
  const Tensor precision = (1.0 - central) + present;
  const Tensor pull = present * (form->loc - loc) - central * (atCentre_(form->loc) - loc);
  return {weight * pull / precision, -0.5 * weight * log(precision)};
}

void PriorFollower::noteCentre(const Message &site, const Tensor &loc) {
  if (site.steps.empty())
    centres_[site.name] = atCentre_(bijectTo(site.fn.support()).forward(loc));
}

void PriorFollower::noteValue(Message &site) {
  const auto found = centres_.find(site.name);
  if (found == centres_.end() || !broadcastsTo(found->second.shape(), site.value.shape()))
    return;
  site.value = makeAlias(site.value);
  atCentre_.replace(site.value, expand(found->second, site.value.shape()));
  centres_.erase(found);
}

} // namespace ppl::detail
