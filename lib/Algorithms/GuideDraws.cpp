#include "Algorithms/Latents.h"
#include "Algorithms/Particle.h"
#include "Algorithms/RunRows.h"
#include "Effects/Steps.h"
#include "Inference/Options.h"
#include "Tensor/Node.h"
#include "ppl/Algorithms/Svi.h"
#include "ppl/Effects/Effects.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace ppl {

using namespace detail;

namespace {

/// Gives the sites that the guide leaves to enumeration values without numbers, so that whatever
/// depends on one has none either.
class Unknowns : public Messenger {
public:
  void processSample(Message &site) override {
    if (!isLatent(site) || site.done)
      return;
    if (!site.infer.enumerate)
      throw Error(ErrorKind::BadUsage,
                  "the site is latent in the model, but the guide lacks it; add it to the guide");
    site.value = makePlaceholder(site.fn.dtype(), site.fn.shape());
    site.done = true;
  }
};

/// By their plain names.
std::set<std::string> findLeftOut(const Model &model, const Model &guide, const Data &data,
                                  const ParamStore &store) {
  const Isolation isolation(store, 0);
  const Trace own = trace(guide).getTrace(data);
  auto scope = with(trace(), Unknowns(), replay(own));
  model(data);
  for (const Trace *sites : {&own, &scope->trace()})
    for (const std::string &name : sites->paramNodes())
      if (!store.contains(name))
        throw Error(
            ErrorKind::MissingKey,
            fmt::format("the param store has no '{}'; fit the guide with svi() first", name));

  std::set<std::string> leftOut;
  for (const Message &site : scope->trace())
    if (site.type == MessageType::Sample &&
        (site.value.isAbstract() || std::ranges::any_of(site.condIndepStack, subsamples)))
      leftOut.insert(plainName(site));
  return leftOut;
}

} // namespace

Draws drawFromGuide(const Model &model, const Model &guide, const Data &data,
                    const ParamStore &store, const GuideDrawOptions &options) {
  requireOption(options.draws >= 0, "draws", options.draws, "0 or more");
  const std::set<std::string> leftOut = findLeftOut(model, guide, data, store);
  auto drawOnce = [&](const Data &inputs, const Procedure::Declare &) {
    auto scope = with(ParamStore(store));
    const Trace sites = trace(replay(model, trace(guide).getTrace(inputs))).getTrace(inputs);
    return stackSites(sites, [&](const Message &site) {
      const bool counts = isLatent(site) || (site.type == MessageType::Sample &&
                                             site.kind == SiteKind::Deterministic);
      return counts && !leftOut.contains(plainName(site)) ? site.value : Tensor();
    });
  };
  Draws::Chain chain;
  if (options.draws > 0 && !options.stopToken.stop_requested())
    chain.values = runRows(Procedure(drawOnce, data, {}), {}, options.draws,
                           {.progress = options.progress,
                            .seed = options.seed,
                            .stopToken = options.stopToken,
                            .threads = options.threads});
  const bool stopped = options.stopToken.stop_requested() && chain.size() < options.draws;
  return Draws({std::move(chain)}, stopped);
}

} // namespace ppl
