// Makes messengers and installs them. pplc/handlers.py gives them their three forms.

#include "Bindings.h"

namespace ppl::python {

namespace {

using Owned = std::unique_ptr<Messenger>;
using Hook = std::function<void(nb::dict)>;
using Strings = std::optional<std::vector<std::string>>;
using Test = std::optional<std::function<bool(nb::dict)>>;

template <class M, class... Args>
Owned make(Args... args) {
  return std::make_unique<M>(std::move(args)...);
}

/// A messenger whose two hooks are written in Python.
class HookedMessenger final : public Messenger {
public:
  HookedMessenger(Hook onWayOut, Hook onWayBack)
      : onWayOut_(std::move(onWayOut)), onWayBack_(std::move(onWayBack)) {}

  void process(Message &message) override { run(onWayOut_, message); }
  void postprocess(Message &message) override { run(onWayBack_, message); }

private:
  static void run(const Hook &hook, Message &message) {
    const nb::gil_scoped_acquire gil;
    const nb::dict site = toDict(message), before = nb::cast<nb::dict>(site.attr("copy")());
    hook(site);
    update(message, before, site);
  }

  Hook onWayOut_, onWayBack_;
};

/// A function of a message, from one of its dict.
template <class Result, class F>
std::function<Result(const Message &)> ofMessage(F function) {
  return [function](const Message &message) {
    const nb::gil_scoped_acquire gil;
    return function(toDict(message));
  };
}

Owned makeBlock(const Test &hideFn, const Test &exposeFn, bool hideAll, bool exposeAll,
                const Strings &hide, const Strings &expose, const Strings &hideTypes,
                const Strings &exposeTypes) {
  auto names = [](const Strings &list) { return list ? OptionalNames(*list) : OptionalNames(); };
  auto test = [](const Test &given) { return given ? ofMessage<bool>(*given) : nullptr; };
  return make<BlockMessenger>(BlockOptions{.expose = names(expose),
                                           .exposeAll = exposeAll,
                                           .exposeFn = test(exposeFn),
                                           .exposeTypes = names(exposeTypes),
                                           .hide = names(hide),
                                           .hideAll = hideAll,
                                           .hideFn = test(hideFn),
                                           .hideTypes = names(hideTypes)});
}

/// Keeps a messenger on the stack until end().
struct Installed {
  explicit Installed(Messenger &messenger) { installation.emplace(messenger); }

  std::optional<detail::Installation> installation;
};

} // namespace

void bindHandlers(nb::module_ &module) {
  const nb::class_<Messenger> base(module, "Messenger");
  nb::class_<TraceMessenger, Messenger>(module, "TraceMessenger")
      .def("__init__", [](TraceMessenger *self,
                          bool paramOnly) { new (self) TraceMessenger({.paramOnly = paramOnly}); })
      .def("get_trace", &TraceMessenger::getTrace);
  nb::class_<Installed>(module, "Installed")
      .def(nb::init<Messenger &>(), nb::keep_alive<1, 2>(), atUserLine)
      .def("end", [](Installed &self) { self.installation.reset(); });

  using Values = const std::variant<Data, Trace> &;
  static constexpr auto siteValues = [](Values values) {
    return std::visit([](const auto &given) { return SiteValues(given); }, values);
  };
  module.def("hooked", make<HookedMessenger, Hook, Hook>)
      .def("block", makeBlock, nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg(),
           nb::arg().none(), nb::arg().none(), nb::arg().none(), nb::arg().none(), atUserLine)
      .def("condition", [](Values values) { return make<ConditionMessenger>(siteValues(values)); })
      .def(
          "config_enumerate",
          [](std::string_view strategy, bool expands, std::optional<int64_t> count) {
            return make<ConfigEnumerateMessenger>(ConfigEnumerateOptions{
                .expand = expands,
                .numSamples = count,
                .strategy = choose<Enumerate>("default", strategy, {"parallel", "sequential"})});
          },
          nb::arg(), nb::arg(), nb::arg().none(), atUserLine)
      .def("do", [](Values values) { return make<InterveneMessenger>(siteValues(values)); })
      .def("enumerate_sites", make<EnumMessenger, std::optional<int64_t>>, nb::arg().none(),
           atUserLine)
      .def(
          "indep",
          [](const std::string &name, const Size &size, int64_t dim) {
            return make<IndepMessenger>(name, size, dim);
          },
          atUserLine)
      .def("infer_config",
           [](const std::function<nb::dict(nb::dict)> &config) {
             return make<InferConfigMessenger>(ofMessage<Infer>(
                 [config](const nb::dict &site) { return toInfer(config(site)); }));
           })
      .def("lift", [](const Priors::Table &priors) { return make<LiftMessenger>(Priors(priors)); })
      .def("lift", [](const Distribution &prior) { return make<LiftMessenger>(Priors(prior)); })
      .def(
          "mask", [](const Value &keep) { return make<MaskMessenger>(Operand(keep)); }, atUserLine)
      .def("plate", make<PlateMessenger, Plate>)
      .def(
          "replay",
          [](Values values, const Data &params) {
            return make<ReplayMessenger>(siteValues(values), ReplayOptions{params});
          },
          atUserLine)
      .def(
          "scale", [](const Value &by) { return make<ScaleMessenger>(Operand(by)); }, atUserLine)
      .def("seed", make<SeedMessenger, uint64_t>)
      .def("substitute", make<SubstituteMessenger, Data>)
      .def("uncondition", make<UnconditionMessenger>);
}

} // namespace ppl::python
