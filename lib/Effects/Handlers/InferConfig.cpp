#include "ppl/Effects/InferConfig.h"

namespace ppl {

namespace {

template <class T>
void update(std::optional<T> &field, const std::optional<T> &change) {
  if (change)
    field = change;
}

void update(Infer &infer, const Infer &changes) {
  infer.doNotTrace |= changes.doNotTrace;
  update(infer.enumerate, changes.enumerate);
  update(infer.expand, changes.expand);
  infer.isAuxiliary |= changes.isAuxiliary;
  update(infer.isObserved, changes.isObserved);
  update(infer.numSamples, changes.numSamples);
  if (changes.obs.defined())
    infer.obs = changes.obs;
  if (changes.prior.defined())
    infer.prior = changes.prior;
  update(infer.tmc, changes.tmc);
  for (const auto &[key, value] : changes.user)
    infer.user.insert_or_assign(key, value);
  infer.wasObserved |= changes.wasObserved;
}

} // namespace

InferConfigMessenger::InferConfigMessenger(Config configFn, std::source_location location)
    : configFn_(std::move(configFn)) {
  if (!configFn_)
    throw Error(ErrorKind::BadUsage,
                "inferConfig is given an empty function; give it one from a site to an Infer",
                location);
}

void InferConfigMessenger::processSample(Message &message) {
  update(message.infer, configFn_(message));
}

void InferConfigMessenger::processParam(Message &message) {
  update(message.infer, configFn_(message));
}

} // namespace ppl
