#include "ppl/Effects/Reparam.h"

#include "Distributions/Families/Wrappers.h"
#include "Distributions/Registry.h"
#include "Distributions/Supports/Constraints.h"
#include "Effects/NameObserver.h"
#include "Effects/Site.h"
#include "Tensor/Failure.h"
#include "Tensor/Graph/Recording.h"
#include "ppl/Distributions/Families.h"
#include "ppl/Effects/Primitives.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

namespace ppl {

using namespace detail;

namespace {

/// Null if the description has no such argument.
template <class T>
T *argumentOf(Description &description, std::string_view name) {
  for (Argument &argument : description.arguments)
    if (argument.name == name)
      return std::get_if<T>(&argument.value);
  return nullptr;
}

/// A distribution with another one inside its expand(), toEvent() and mask().
Distribution withCore(const Distribution &fn, const Distribution &core) {
  if (&withoutWrappers(fn) == &fn)
    return core.expand(broadcastShapes(fn.batchShape(), core.batchShape()));
  Description wrapper = fn.describe();
  Distribution &base = *argumentOf<Distribution>(wrapper, "base");
  base = withCore(base, core);
  return makeDistribution(wrapper);
}

/// Samples the site that stands for another. `value` is undefined unless that has one.
Tensor sampleAuxiliary(const Message &site, const char *suffix, const Distribution &core,
                       Tensor value) {
  const Distribution fn = withCore(site.fn, core);
  if (value.defined())
    value = expand(value, broadcastShapes(value.shape(), fn.shape()));
  return sample(site.name + suffix, fn, {.infer = {.isObserved = site.isObserved}, .obs = value});
}

bool hasLocAndScale(const Distribution &core) {
  if (!isRegisteredDistribution(core.name()) || !isUnconstrained(core.support()))
    return false;
  Description description = core.describe();
  return argumentOf<Tensor>(description, "loc") && argumentOf<Tensor>(description, "scale");
}

bool hasBase(const Distribution &core) {
  return core.name() == "Transformed" || core.name() == "LogNormal";
}

/// Leaves no power behind at the ends of the range.
Tensor power(const Tensor &base, const Tensor &exponent) {
  const std::optional<double> literal = literalOf(exponent);
  return literal == 0.0 ? Tensor(1.0) : literal == 1.0 ? base : pow(base, exponent);
}

} // namespace

LocScaleReparam::LocScaleReparam(const Operand &centered) {
  LocationScope scope(centered);
  centered_ = cast(centered, DType::Real);
  const char *statement = "centered must be from 0 to 1";
  Tensor valid = unitInterval.check(centered_);
  if (auto failure = describeFailure(valid, centered_))
    throw Error(ErrorKind::BadParameter, fmt::format("{}, but {}", statement, *failure));
  if (Recording *recording = Recording::current())
    recording->repeatAtBind({ErrorKind::BadParameter, statement, valid, centered_});
}

ReparamResult LocScaleReparam::operator()(const Message &site) const {
  const Distribution &core = withoutWrappers(site.fn);
  if (!hasLocAndScale(core))
    throw Error(ErrorKind::Unsupported,
                fmt::format("LocScaleReparam needs a built-in family on the real line with a loc "
                            "and a scale, such as Normal, but the site has {}",
                            core.name()));
  if (centered_.defined() && literalOf(centered_) == 1.0)
    return {site.fn, site.isObserved, site.value};
  const Tensor centered = centered_.defined()
                              ? centered_
                              : param(site.name + "_centered", expand(0.5, site.fn.eventShape()),
                                      {.constraint = unitInterval});

  Description description = core.describe();
  Tensor &newLoc = *argumentOf<Tensor>(description, "loc");
  Tensor &newScale = *argumentOf<Tensor>(description, "scale");
  const Tensor loc = newLoc, stretch = power(newScale, 1 - centered);
  newLoc = literalOf(centered) == 0.0 ? Tensor(0.0) : centered * loc;
  newScale = power(newScale, centered);

  const bool given = site.value.defined();
  Tensor auxiliary = sampleAuxiliary(site, "_decentered", makeDistribution(description),
                                     given ? newLoc + (site.value - loc) / stretch : Tensor());
  return {.value = given ? site.value : loc + stretch * (auxiliary - newLoc)};
}

ReparamResult TransformReparam::operator()(const Message &site) const {
  Distribution base = withoutWrappers(site.fn);
  if (!hasBase(base))
    throw Error(ErrorKind::Unsupported,
                fmt::format("TransformReparam needs a TransformedDistribution or a LogNormal, but "
                            "the site has {}",
                            base.name()));
  std::vector<Transform> outermostFirst;
  if (base.name() == "LogNormal") {
    outermostFirst.push_back(ExpTransform());
    base = makeDistribution({"Normal", base.describe().arguments});
  }
  while (base.name() == "Transformed") {
    Description description = base.describe();
    outermostFirst.push_back(*argumentOf<Transform>(description, "transform"));
    base = *argumentOf<Distribution>(description, "base");
  }

  Tensor value = site.value;
  // A transform of vectors has moved batch axes of the base into the event.
  int64_t eventRank = withoutWrappers(site.fn).eventRank();
  for (const Transform &transform : outermostFirst) {
    eventRank += transform.domainEventRank() - transform.codomainEventRank();
    if (value.defined())
      value = transform.inverse(value);
  }
  value = sampleAuxiliary(site, "_base", base.toEvent(eventRank - base.eventRank()), value);
  if (site.value.defined())
    return {.value = site.value};
  for (size_t i = outermostFirst.size(); i-- > 0;)
    value = outermostFirst[i].forward(value);
  return {.value = value};
}

Reparam AutoReparam::operator()(const Message &site) const {
  const Distribution &core = withoutWrappers(site.fn);
  if (site.isObserved)
    return {};
  if (hasBase(core))
    return TransformReparam();
  if (hasLocAndScale(core) && !site.name.ends_with("_decentered"))
    return locScale_;
  return {};
}

ReparamConfig::ReparamConfig(Table table) {
  for (const auto &[name, reparam] : table)
    names_.push_back(name);
  strategy_ = [table = std::move(table)](const Message &site) {
    auto found = table.find(site.name);
    return found == table.end() ? Reparam() : found->second;
  };
}

void ReparamMessenger::enter() {
  NameObserver::given("reparam", NameObserver::Target::Sample, config_.names());
}

void ReparamMessenger::processSample(Message &message) {
  if (message.kind == SiteKind::PlateIndices)
    return;
  NameObserver::matched("reparam", message);
  const Reparam apply = config_.find(message);
  if (!apply)
    return;
  ReparamResult result = apply(message);
  if (!result.fn.defined()) {
    if (!result.value.defined())
      throw Error(ErrorKind::BadUsage,
                  "the reparameteriser gave neither a value nor a distribution");
    message.eventDim = message.fn.eventRank();
    result.fn = unscoredPoint(result.value, *message.eventDim);
    result.isObserved = true;
    message.kind = SiteKind::Deterministic;
  }
  message.fn = std::move(result.fn);
  message.isObserved = result.isObserved;
  message.value = std::move(result.value);
}

} // namespace ppl
