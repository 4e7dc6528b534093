#include "ppl/Effects/Queue.h"

#include "Effects/ControlFlow/StepNames.h"
#include "Effects/Site.h"
#include "ppl/Effects/Escape.h"
#include "ppl/Effects/Replay.h"
#include "ppl/Effects/TraceMessenger.h"

#include <fmt/core.h>

namespace ppl {

namespace {

Trace extended(Trace trace, Message site, const Tensor &value) {
  site.name = detail::tracedName(site);
  site.value = value;
  site.done = true;
  trace.addNode(std::move(site));
  return trace;
}

} // namespace

bool allEscape(const Trace &trace, const Message &site) {
  return site.type == MessageType::Sample && !site.isObserved &&
         !trace.contains(detail::tracedName(site));
}

bool discreteEscape(const Trace &trace, const Message &site) {
  return allEscape(trace, site) && site.fn.hasEnumerateSupport();
}

std::vector<Trace> enumExtend(const Trace &trace, const Message &site,
                              std::optional<int64_t> numSamples) {
  return detail::atSite(site, [&] {
    const Tensor support = site.fn.enumerateSupport();
    const int64_t count = std::min<int64_t>(support.size(0), numSamples.value_or(INT64_MAX));
    std::vector<Trace> traces;
    for (int64_t i = 0; i < count; ++i)
      traces.push_back(extended(trace, site, support[i]));
    return traces;
  });
}

std::vector<Trace> mcExtend(const Trace &trace, const Message &site,
                            std::optional<int64_t> numSamples) {
  return detail::atSite(site, [&] {
    std::vector<Trace> traces;
    for (int64_t i = 0; i < numSamples.value_or(1); ++i)
      traces.push_back(extended(trace, site, detail::draw(site)));
    return traces;
  });
}

void detail::QueueMessenger::complete(const std::function<void()> &run) const {
  for (int64_t tries = 0; tries < options_.maxTries; ++tries) {
    if (queue_->empty())
      throw Error(ErrorKind::BadUsage,
                  "the queue is empty; start it with one empty Trace, and stop when it runs out",
                  location_);
    const Trace partial = std::move(queue_->front());
    queue_->pop();
    TraceMessenger tracer;
    try {
      auto scope = with(
          tracer, escape([&](const Message &site) { return options_.escapeFn(partial, site); }),
          replay(partial));
      run();
      return;
    } catch (const NonlocalExit &exit) {
      exit.resetStack();
      for (Trace &next : options_.extendFn(tracer.trace(), exit.site(), options_.numSamples))
        queue_->push(std::move(next));
    }
  }
  throw Error(ErrorKind::BadUsage,
              fmt::format("no run of the model came to its end in {} tries; raise maxTries",
                          int64_t{options_.maxTries}),
              location_);
}

} // namespace ppl
