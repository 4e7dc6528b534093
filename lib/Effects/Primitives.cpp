#include "ppl/Effects/Primitives.h"

#include "Distributions/Families/SiteFamilies.h"
#include "Effects/Missing.h"
#include "Effects/Site.h"
#include "ppl/Effects/Messenger.h"
#include "ppl/Tensor/Shaping.h"

#include <fmt/core.h>

namespace ppl {

namespace {

/// Sends the message that `fill` completes, and returns its value.
template <class Fill>
Tensor send(MessageType type, std::string name, Location location, Fill fill) {
  // A front end in another language has no line of C++, and gives its own as the current one.
  const detail::LocationScope scope(location);
  Message message{
      .type = type, .name = std::move(name), .location = detail::LocationScope::current()};
  detail::atSite(message, [&] { fill(message); });
  applyStack(message);
  return std::move(message.value);
}

void checkEventDim(std::optional<int64_t> eventDim) {
  if (eventDim && *eventDim < 0)
    throw Error(
        ErrorKind::BadUsage,
        fmt::format("eventDim is {}, but it counts axes and cannot be negative", *eventDim));
}

} // namespace

Tensor sample(std::string name, const Distribution &fn, SampleOptions options,
              std::source_location location) {
  return send(MessageType::Sample, std::move(name), location, [&](Message &site) {
    site.fn = fn;
    site.isObserved = options.infer.isObserved.value_or(options.obs.defined());
    site.value = std::move(options.obs);
    site.infer = std::move(options.infer);
    site.infer.isObserved.reset();
  });
}

Tensor observe(std::string name, const Distribution &fn, const Tensor &value,
               ObserveOptions options, std::source_location location) {
  return send(MessageType::Sample, std::move(name), location, [&](Message &site) {
    if (!value.defined())
      throw Error(ErrorKind::BadUsage, "the observed value is undefined");
    site.fn = fn;
    site.isObserved = true;
    site.value = value;
    site.infer = std::move(options.infer);
    if (options.missing == Missing::Skip)
      detail::skipMissing(site);
    else if (options.missing == Missing::Impute)
      detail::imputeMissing(site);
  });
}

Tensor param(std::string name, std::function<Tensor()> init, const ParamOptions &options,
             std::source_location location) {
  return send(MessageType::Param, std::move(name), location, [&](Message &site) {
    checkEventDim(options.eventDim);
    site.constraint = options.constraint;
    site.init = std::move(init);
    site.eventDim = options.eventDim;
  });
}

Tensor param(std::string name, const Tensor &init, const ParamOptions &options,
             std::source_location location) {
  return param(std::move(name), [init] { return init; }, options, location);
}

Tensor param(std::string name, std::source_location location) {
  return param(std::move(name), std::function<Tensor()>(), {}, location);
}

void factor(std::string name, const Tensor &logFactor, std::source_location location) {
  send(MessageType::Sample, std::move(name), location, [&](Message &site) {
    site.kind = SiteKind::Factor;
    site.fn = detail::Unit(logFactor);
    site.isObserved = true;
    site.value = zeros(site.fn.shape());
    site.infer.isAuxiliary = true;
  });
}

Tensor deterministic(std::string name, const Tensor &value, DeterministicOptions options,
                     std::source_location location) {
  return send(MessageType::Sample, std::move(name), location, [&](Message &site) {
    checkEventDim(options.eventDim);
    site.kind = SiteKind::Deterministic;
    site.fn = detail::unscoredPoint(value, options.eventDim.value_or(value.rank()));
    site.eventDim = options.eventDim;
    site.isObserved = true;
    site.value = value;
  });
}

Tensor subsample(const Tensor &data, int64_t eventDim, std::source_location location) {
  return send(MessageType::Subsample, {}, location, [&](Message &message) {
    checkEventDim(eventDim);
    if (!data.defined())
      throw Error(ErrorKind::BadUsage, "the tensor to subsample is undefined");
    message.value = data;
    message.eventDim = eventDim;
  });
}

} // namespace ppl
