#include "ppl/Effects/Collapse.h"

#include "Distributions/Conjugacy.h"
#include "Effects/Site.h"
#include "Effects/Stack.h"
#include "Tensor/Batching.h"
#include "Tensor/Derivatives.h"
#include "ppl/Effects/Plate.h"
#include "ppl/Effects/Primitives.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>

namespace ppl {

using namespace detail;

namespace {

/// The batch shape that the plates outside a messenger give.
Shape shapeOutside(const Messenger &messenger) {
  Shape shape;
  for (const Messenger *outer : Stack::current().messengers) {
    if (outer == &messenger)
      break;
    const auto *use = dynamic_cast<const PlateMessenger *>(outer);
    if (std::optional<int64_t> dim = use ? use->plate().dim() : std::nullopt) {
      while (shape.rank() < -*dim)
        shape = Shape{1} + shape;
      shape = shape.with(*dim, use->plate().subsampleSize());
    }
  }
  return shape;
}

/// Hides the messengers from one on, while it lives.
class OutsideOf {
public:
  explicit OutsideOf(const Messenger &messenger) : all_(Stack::current().messengers) {
    std::vector<Messenger *> &stack = Stack::current().messengers;
    stack.erase(std::ranges::find(stack, &messenger), stack.end());
  }
  OutsideOf(const OutsideOf &) = delete;
  OutsideOf &operator=(const OutsideOf &) = delete;
  ~OutsideOf() { Stack::current().messengers = std::move(all_); }

private:
  std::vector<Messenger *> all_;
};

} // namespace

void CollapseMessenger::processSample(Message &message) {
  if (message.kind == SiteKind::PlateIndices)
    return;
  if (std::ranges::any_of(message.steps, &Tensor::isAbstract))
    throw Error(ErrorKind::Unsupported, "a scan in a collapse cannot be compiled; write it as a "
                                        "plate, or put the collapse in the scan's body");
  message.fn = message.fn.expand(broadcastShapes(message.fn.batchShape(), shapeOutside(*this)));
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

  Shape shape = shapeOutside(*this);
  auto reduce = [&](const Tensor &terms) { return derivatives::sumTo({terms}, shape).value; };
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
  OutsideOf outside(*this);
  factor(first.site, marginal);
}

} // namespace ppl
