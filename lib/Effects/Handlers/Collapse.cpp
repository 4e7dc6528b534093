#include "ppl/Effects/Collapse.h"

#include "Distributions/Conjugacy.h"
#include "Effects/Site.h"
#include "Tensor/Derivatives/Adjoint.h"
#include "Tensor/Graph/Batching.h"
#include "ppl/Effects/Primitives.h"
#include "ppl/Effects/Runtime.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>
#include <utility>

namespace ppl {

using namespace detail;

namespace {

/// Blocks a messenger and those inside it.
BlockedMessengers outsideOf(const Messenger &messenger) {
  return blockMessengers([&messenger, inside = false](const Messenger &next) mutable {
    return inside = inside || &next == &messenger;
  });
}

} // namespace

void CollapseMessenger::enter() {
  sites_.clear();
  shape_ = detail::plateShape({.condIndepStack = getPlates()});
}

void CollapseMessenger::processSample(Message &message) {
  if (message.kind == SiteKind::PlateIndices)
    return;
  if (std::ranges::any_of(message.steps, &Tensor::isAbstract))
    throw Error(ErrorKind::Unsupported, "a scan in a collapse cannot be compiled; write it as a "
                                        "plate, or put the collapse in the scan's body");
  message.fn = message.fn.expand(broadcastShapes(message.fn.batchShape(), shape_));
  message.isObserved = message.value.defined();
  if (!message.isObserved)
    message.value = makePlaceholder(message.fn.dtype(), message.fn.shape());
  message.done = message.stop = true;
  if (message.kind != SiteKind::Deterministic)
    sites_.push_back(message);
}

void CollapseMessenger::finish() {
  std::vector<Message> sites = std::exchange(sites_, {});
  if (sites.empty())
    return;
  std::vector<ScoredValue> latents;
  std::vector<ScoredValue> others;
  for (const Message &site : sites) {
    atSite(site, [&] { site.fn.validateValue(site.value, site.mask); });
    (site.isObserved ? others : latents)
        .push_back({site.name, site.location, site.fn, site.value, site.scale, site.mask});
  }

  auto reduce = [&](const Tensor &terms) { return derivatives::sumTo({terms}, shape_).value; };
  Batcher atPoints({}, OnLatent);
  Tensor marginal = 0.0;
  for (auto latent = latents.begin(); const Conjugate &conjugate : conjugates(latents, others)) {
    atPoints.replace(latent++->value, conjugate.point);
    marginal -= reduce(conjugate.logPosterior);
  }
  for (const Message &site : sites)
    marginal += reduce(atPoints(site.logProb()));

  const ScoredValue &first = (latents.empty() ? others : latents).front();
  LocationScope scope(first.location);
  BlockedMessengers outside = outsideOf(*this);
  factor(first.site, marginal);
}

} // namespace ppl
