#include "Handlers.h"

#include "ppl/Effects/Effects.h"

namespace ppl::conformance {

namespace {

using Made = std::unique_ptr<Messenger>;

/// Whether the optional list `key` of a handler holds a name.
bool lists(const Json &handler, std::string_view key, const std::string &name) {
  if (const Json *list = findMember(handler, key))
    for (const Json &item : readArray(*list))
      if (readString(item) == name)
        return true;
  return false;
}

Made makeCondition(const Environment &environment, const Json &handler) {
  return std::make_unique<ConditionMessenger>(environment.table(member(handler, "data")));
}

Made makeMask(const Environment &environment, const Json &handler) {
  return std::make_unique<MaskMessenger>(environment.mask(member(handler, "mask")));
}

Made makeReplay(const Environment &environment, const Json &handler) {
  SiteValues values;
  if (const Json *entries = findMember(handler, "trace")) {
    Data table = environment.table(*entries);
    Trace trace;
    for (const std::string &name : table.keys())
      trace.addNode(
          {.kind = lists(handler, "plates", name) ? SiteKind::PlateIndices : SiteKind::Random,
           .isObserved = lists(handler, "observed", name),
           .name = name,
           .value = table.given(name)});
    values = trace;
  }
  ReplayOptions options;
  if (const Json *params = findMember(handler, "params"))
    options.params = environment.table(*params);
  return std::make_unique<ReplayMessenger>(values, options);
}

Made makeScale(const Environment &environment, const Json &handler) {
  return std::make_unique<ScaleMessenger>(environment.expression(member(handler, "scale")));
}

Made makeSeed(const Environment &, const Json &handler) {
  return std::make_unique<SeedMessenger>(readInteger(member(handler, "rng_seed")));
}

Made makeTrace(const Environment &, const Json &handler) {
  const Json *paramOnly = findMember(handler, "param_only");
  return std::make_unique<TraceMessenger>(
      TraceOptions{.graphType = GraphType::Dense, .paramOnly = paramOnly && readBool(*paramOnly)});
}

const std::map<std::string, Made (*)(const Environment &, const Json &)> makers = {
    {"condition", makeCondition}, {"mask", makeMask}, {"replay", makeReplay},
    {"scale", makeScale},         {"seed", makeSeed}, {"trace", makeTrace},
};

} // namespace

std::unique_ptr<Messenger> makeMessenger(const Environment &environment, const Json &handler) {
  return lookUp(makers, readString(member(handler, "kind")), "handler")(environment, handler);
}

void ValuesMessenger::processSample(Message &message) {
  if (!message.done && !message.isObserved && !message.value.defined() &&
      values_.contains(message.name))
    message.value = values_.given(message.name);
}

} // namespace ppl::conformance
