#include "ppl/Effects/Replay.h"

#include "Effects/ControlFlow/ScanRecorder.h"
#include "Effects/ControlFlow/StepNames.h"
#include "Effects/NameObserver.h"
#include "Effects/Site.h"

#include <fmt/core.h>

namespace ppl {

using detail::NameObserver;

namespace {

/// The node for a message. The first step speaks for all those of a scan that is being recorded.
const Message *counterpart(const Trace &trace, const Message &site) {
  const detail::LoopedSitesShown shown;
  if (site.steps.empty())
    return trace.find(site.name);
  const Message *own =
      trace.find(detail::hasAbstractSteps(site)
                     ? detail::indexedName(site.name, std::vector<int64_t>(site.steps.size()))
                     : detail::tracedName(site));
  return own ? own : trace.find(site.name);
}

/// The site is now enumerated if, and as, the recorded one was.
void takeEnumeratedDims(Message &site, const EnumeratedDims *recorded) {
  EnumeratedDims dims = recorded ? *recorded : EnumeratedDims{site.enumerated->firstAvailableDim};
  if (site.enumerated)
    for (auto [dim, id] : site.enumerated->ids)
      if (dim != site.enumerated->own)
        dims.ids.emplace(dim, id);
  site.enumerated = std::make_shared<const EnumeratedDims>(std::move(dims));
}

} // namespace

ReplayMessenger::ReplayMessenger(SiteValues values, ReplayOptions options,
                                 std::source_location location)
    : values_(std::move(values)), params_(std::move(options.params)), location_(location) {
  if (!values_.table() && !values_.trace() && params_.empty())
    throw Error(ErrorKind::BadReplay, "replay needs a trace, a table of values, or params",
                location_);
}

void ReplayMessenger::enter() {
  // A trace is not typed by hand, and a guide's may have sites of its own.
  if (values_.table())
    NameObserver::given("replay", NameObserver::Target::Sample, values_.names(), location_);
  NameObserver::given("replay", NameObserver::Target::Param, params_.keys(), location_);
}

void ReplayMessenger::processSample(Message &message) {
  NameObserver::matched("replay", message);
  if (message.isObserved)
    return;
  const Message *recorded = values_.trace() ? counterpart(*values_.trace(), message) : nullptr;
  if (recorded && (recorded->type != MessageType::Sample || recorded->isObserved))
    throw Error(ErrorKind::BadReplay,
                fmt::format("the site is latent, but in the trace that is replayed it is {}{}; use "
                            "condition to impose such a value",
                            recorded->isObserved ? "observed" : "no sample site",
                            detail::at(recorded->location)));
  Tensor value = values_.valueFor(message);
  if (!value.defined())
    return;
  message.value = std::move(value);
  message.infer = recorded ? recorded->infer : Infer();
  message.done = true;
  if (message.enumerated || (recorded && recorded->enumerated))
    takeEnumeratedDims(message, recorded ? recorded->enumerated.get() : nullptr);
}

void ReplayMessenger::processParam(Message &message) {
  if (!params_.contains(message.name))
    return;
  NameObserver::matched("replay", message);
  message.value = params_.given(message.name);
  message.done = true;
}

} // namespace ppl
