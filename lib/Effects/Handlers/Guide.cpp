#include "ppl/Effects/Guide.h"

#include "Effects/Site.h"
#include "ppl/Distributions/Families.h"

#include <fmt/core.h>

namespace ppl {

namespace {

bool isGuided(const Message &site) {
  return site.type == MessageType::Sample && !site.isObserved && !siteIsSubsample(site);
}

Distribution expanded(const Distribution &fn, const Shape &batch) {
  return fn.batchShape().rank() == batch.rank() && detail::compatible(fn.batchShape(), batch)
             ? fn
             : fn.expand(batch);
}

} // namespace

void GuideMessenger::processSample(Message &message) {
  if (!isGuided(message))
    return;
  const Distribution prior = message.infer.prior = message.fn;
  const Posterior posterior = getPosterior(message.name, prior);
  const auto *point = std::get_if<Tensor>(&posterior);
  const Distribution fn =
      point ? Delta(*point, {.eventDim = prior.eventRank()}) : std::get<Distribution>(posterior);
  if (!detail::compatible(fn.eventShape(), prior.eventShape()))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("getPosterior gives the event shape {}, but the prior has {}; see "
                            "toEvent()",
                            fn.eventShape().str(), prior.eventShape().str()));
  message.fn = expanded(fn, prior.batchShape());
}

void GuideMessenger::postprocessSample(Message &message) {
  // The plates outside the guide have expanded the posterior alone.
  if (message.infer.prior.defined())
    message.infer.prior = expanded(message.infer.prior, message.fn.batchShape());
  TraceMessenger::postprocessSample(message);
}

GuideMessenger::Traces GuideMessenger::getTraces() const {
  Traces traces{Trace(trace().graphType()), Trace(trace().graphType())};
  for (Message node : trace()) {
    if (siteIsSubsample(node))
      continue;
    if (isGuided(node))
      traces.guide.addNode(node);
    // A handler outside the guide may have observed a site that it had guided.
    if (node.infer.prior.defined())
      node.fn = node.infer.prior;
    traces.model.addNode(std::move(node));
  }
  return traces;
}

Data GuideMessenger::values() const {
  Data values;
  for (const Message &node : trace())
    if (node.type == MessageType::Sample && !siteIsSubsample(node))
      values.set(node.name, node.value);
  return values;
}

} // namespace ppl
