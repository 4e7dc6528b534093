#include "Handlers.h"

#include "ppl/Effects/Effects.h"

namespace ppl::conformance {

namespace {

using Made = std::unique_ptr<Messenger>;

thread_local ValuesMessenger *innermostValues = nullptr;

/// A block whose hidden sites still get their entries of `values`.
class BlockWithValues : public BlockMessenger {
public:
  using BlockMessenger::BlockMessenger;

  void process(Message &message) override {
    BlockMessenger::process(message);
    if (message.stop && innermostValues)
      innermostValues->process(message);
  }
};

bool flag(const Json &handler, std::string_view key, bool otherwise = false) {
  const Json *found = findMember(handler, key);
  return found ? readBool(*found) : otherwise;
}

OptionalNames names(const Json &handler, std::string_view key) {
  const Json *list = findMember(handler, key);
  if (!list)
    return {};
  std::vector<std::string> items;
  for (const Json &item : readArray(*list))
    items.push_back(readString(item));
  return items;
}

/// Whether the optional list `key` of a handler holds a name.
bool lists(const Json &handler, std::string_view key, const std::string &name) {
  return names(handler, key).value_or(Names()).contains(name);
}

std::function<bool(const Message &)> prefixTest(const Json &handler, std::string_view key) {
  const Json *prefix = findMember(handler, key);
  if (!prefix)
    return {};
  return [text = readString(*prefix)](const Message &site) { return site.name.starts_with(text); };
}

Made makeBlock(const Environment &, const Json &handler) {
  return std::make_unique<BlockWithValues>(
      BlockOptions{.expose = names(handler, "expose"),
                   .exposeAll = flag(handler, "expose_all"),
                   .exposeFn = prefixTest(handler, "expose_fn"),
                   .exposeTypes = names(handler, "expose_types"),
                   .hide = names(handler, "hide"),
                   .hideAll = flag(handler, "hide_all", true),
                   .hideFn = prefixTest(handler, "hide_fn"),
                   .hideTypes = names(handler, "hide_types")});
}

Made makeConfigEnumerate(const Environment &, const Json &handler) {
  return std::make_unique<ConfigEnumerateMessenger>(
      ConfigEnumerateOptions{.expand = flag(handler, "expand")});
}

Made makeEnumerate(const Environment &, const Json &handler) {
  return std::make_unique<EnumMessenger>(readInteger(member(handler, "first_available_dim")));
}

Made makeIntervene(const Environment &environment, const Json &handler) {
  return std::make_unique<InterveneMessenger>(environment.table(member(handler, "data")));
}

Made makeLift(const Environment &environment, const Json &handler) {
  const Json &prior = member(handler, "prior");
  if (prior.IsArray())
    return std::make_unique<LiftMessenger>(environment.distribution(prior));
  Priors::Table table;
  for (const auto &[name, distribution] : readObject(prior))
    table[readString(name)] = environment.distribution(distribution);
  return std::make_unique<LiftMessenger>(table);
}

Reparam readReparam(const Call &call) {
  if (call.head() == "transform")
    return TransformReparam();
  return call[0].IsNull() ? LocScaleReparam() : LocScaleReparam(readTensor(call[0]));
}

Made makeReparam(const Environment &environment, const Json &handler) {
  ReparamConfig::Table table;
  for (const auto &[name, call] : readObject(member(handler, "config")))
    table[environment.name(name)] = readReparam(Call(call));
  return std::make_unique<ReparamMessenger>(table);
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
  return std::make_unique<TraceMessenger>(
      TraceOptions{.graphType = GraphType::Dense, .paramOnly = flag(handler, "param_only")});
}

Made makeBlockPlate(const Environment &environment, const Json &handler) {
  BlockPlateOptions options{.dim = optionalInteger(handler, "dim"),
                            .strict = flag(handler, "strict", true)};
  if (const Json *name = findMember(handler, "name"))
    options.name = environment.name(*name);
  return std::make_unique<BlockPlateMessenger>(options);
}

Made makeEqualize(const Environment &, const Json &handler) {
  const Json *type = findMember(handler, "type");
  return std::make_unique<EqualizeMessenger>(
      names(handler, "sites").value_or(Names()),
      EqualizeOptions{.keepDist = flag(handler, "keep_dist"),
                      .type = type && *type == "param" ? MessageType::Param : MessageType::Sample});
}

Made makeIndep(const Environment &environment, const Json &handler) {
  return std::make_unique<IndepMessenger>(environment.name(member(handler, "name")),
                                          readInteger(member(handler, "size")),
                                          optionalInteger(handler, "dim"));
}

Made makeInferConfig(const Environment &, const Json &handler) {
  return std::make_unique<InferConfigMessenger>(
      [selects = prefixTest(handler, "prefix"), infer = readInfer(member(handler, "infer"))](
          const Message &site) { return selects(site) ? infer : Infer(); });
}

Made makeSubstitute(const Environment &environment, const Json &handler) {
  return std::make_unique<SubstituteMessenger>(environment.table(member(handler, "data")));
}

template <class M>
Made makePlain(const Environment &, const Json &) {
  return std::make_unique<M>();
}

const std::map<std::string, Made (*)(const Environment &, const Json &)> makers = {
    {"block", makeBlock},
    {"block_plate", makeBlockPlate},
    {"broadcast", makePlain<BroadcastMessenger>},
    {"collapse", makePlain<CollapseMessenger>},
    {"condition", makeCondition},
    {"config_enumerate", makeConfigEnumerate},
    {"do", makeIntervene},
    {"enum", makeEnumerate},
    {"equalize", makeEqualize},
    {"indep", makeIndep},
    {"infer_config", makeInferConfig},
    {"lift", makeLift},
    {"mask", makeMask},
    {"reparam", makeReparam},
    {"replay", makeReplay},
    {"scale", makeScale},
    {"seed", makeSeed},
    {"substitute", makeSubstitute},
    {"trace", makeTrace},
    {"uncondition", makePlain<UnconditionMessenger>},
};

} // namespace

std::optional<int64_t> optionalInteger(const Json &object, std::string_view key) {
  const Json *found = findMember(object, key);
  return found ? std::optional(readInteger(*found)) : std::nullopt;
}

Infer readInfer(const Json &json) {
  Infer infer;
  for (const auto &[key, value] : readObject(json)) {
    if (key == "is_auxiliary")
      infer.isAuxiliary = readBool(value);
    else if (key == "enumerate")
      infer.enumerate = value == "parallel" ? Enumerate::Parallel : Enumerate::Sequential;
    else if (key == "expand")
      infer.expand = readBool(value);
    else if (value.IsBool())
      infer.user[readString(key)] = value.GetBool();
    else if (value.IsString())
      infer.user[readString(key)] = readString(value);
    else
      infer.user[readString(key)] = readTensor(value);
  }
  return infer;
}

std::unique_ptr<Messenger> makeMessenger(const Environment &environment, const Json &handler) {
  return lookUp(makers, readString(member(handler, "kind")), "handler")(environment, handler);
}

void ValuesMessenger::enter() { outer_ = std::exchange(innermostValues, this); }

void ValuesMessenger::exit() noexcept { innermostValues = outer_; }

void ValuesMessenger::processSample(Message &message) {
  const bool isMarked = message.infer.enumerate == Enumerate::Parallel;
  if (!message.stop && (serves_ == Serves::OnlyHidden || (serves_ == Serves::Unmarked && isMarked)))
    return;
  if (!message.done && !message.isObserved && !message.value.defined() &&
      values_.contains(message.name))
    message.value = values_.given(message.name);
}

} // namespace ppl::conformance
