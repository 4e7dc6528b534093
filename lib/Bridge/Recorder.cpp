#include "Bridge/Recorder.h"

#include "Dialect/PPL/IR/SiteShapes.h"
#include "Effects/Stack.h"
#include "Tensor/Node.h"
#include "ppl/Distributions/Description.h"
#include "ppl/Effects/Effects.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>
#include <unordered_map>

namespace ppl::ir {

using namespace ppl::detail;

namespace {

template <class... Known>
bool isOneOf(const Messenger *messenger) {
  return (... ||
          (typeid(*messenger) == typeid(Known) || typeid(*messenger) == typeid(Handler<Known>)));
}

/// Whether a messenger acts the same whatever those outside it do.
bool ignoresOuterHandlers(const Messenger *messenger) {
  return isOneOf<ConditionMessenger, MaskMessenger, ParamStoreMessenger, PlateMessenger,
                 ReplayMessenger, ScaleMessenger, SeedMessenger>(messenger);
}

/// Whether a plate takes all its indices, although it was given a subsample size.
bool takesAllIndices(const Distribution &subsample) {
  Tensor size = 0;
  std::visit(
      [&]<class T>(const T &value) {
        if constexpr (std::same_as<T, Tensor> || std::same_as<T, int64_t>)
          size = value;
      },
      subsample.describe().arguments.front().value);
  return (Tensor(subsample.eventShape()[0]) >= size).item<bool>();
}

/// The outermost messenger. It stands in for each draw, and gives each site a result of its own, so
/// that a pass can redirect the site's users.
class Recorder : public Messenger {
public:
  explicit Recorder(ParamValues &params) : params_(params) {}

  void process(Message &message) override {
    // The first two are this messenger and the trace.
    const std::vector<Messenger *> &stack = Stack::current().messengers;
    hasObservers |= !std::all_of(stack.begin() + 2, stack.end(), ignoresOuterHandlers);
    Messenger::process(message);
  }

  void processSample(Message &message) override {
    if (message.value.defined() || message.isObserved || message.infer.doNotTrace ||
        (message.kind == SiteKind::PlateIndices && takesAllIndices(message.fn)))
      return;
    message.value = makePlaceholder(message.fn.dtype(), message.fn.shape());
    sites[message.name].result = message.value;
  }

  void processParam(Message &message) override {
    Site &site = sites[message.name];
    if (message.value.defined() && !site.result.defined())
      site.given = cast(message.value, DType::Real);
    else if (auto known = params_.find(message.name); known != params_.end())
      message.value = known->second;
  }

  void postprocessSample(Message &message) override {
    if (message.infer.doNotTrace ||
        (message.kind == SiteKind::PlateIndices && !sites.contains(message.name)))
      return;
    Site &site = sites[message.name];
    if (rawNode(site.result) == rawNode(message.value))
      return;
    if (message.kind == SiteKind::Factor) {
      site.kind = Site::Kind::Factor;
      site.own = message.logFactor();
      return;
    }
    if (message.kind == SiteKind::Deterministic) {
      site.kind = Site::Kind::Deterministic;
      site.own = message.value;
    } else {
      site.given = cast(message.value, std::max(message.value.dtype(), message.fn.dtype()));
      site.observed = message.isObserved;
    }
    message.value = site.result = makeAlias(site.given.defined() ? site.given : site.own);
  }

  void postprocessParam(Message &message) override {
    Site &site = sites[message.name];
    if (!site.result.defined()) {
      site.kind = Site::Kind::Param;
      site.support = message.constraint;
      site.own = site.given.defined() ? site.given : valueOf(message.value);
      if (!site.given.defined())
        params_[message.name] = site.own;
      site.result = makeResult(site, DType::Real);
    }
    message.value = site.result;
  }

  std::unordered_map<std::string, Site> sites;
  bool hasObservers = false;

private:
  ParamValues &params_;
};

/// Adds what the handlers did to a site, which the trace has recorded.
void completeSite(Site &site, const Message &node) {
  site.name = node.name;
  site.location = node.location;
  if (site.kind == Site::Kind::Param)
    return;
  for (const CondIndepStackFrame &frame : node.condIndepStack)
    site.plates.push_back({frame.name, frame.location, frame.size, frame.dim,
                           frame.dim ? std::nullopt : std::optional(frame.counter)});
  if (site.kind == Site::Kind::Deterministic)
    return;
  site.fn = node.fn;
  site.unexpanded = !compatible(site.withPlates(node.fn.batchShape()), node.fn.batchShape());
  if (node.kind == SiteKind::PlateIndices)
    return;
  if (node.scale.defined())
    site.scales = {cast(node.scale, DType::Real)};
  if (node.mask.defined())
    site.masks = {cast(node.mask, DType::Bool)};
}

} // namespace

RecordedModel recordModel(const std::function<void()> &model, ParamValues &params) {
  FreshStack fresh;
  Stack::current().validates = false;
  Recorder recorder(params);
  auto scope = with(recorder);
  RecordedModel recorded{trace(model).getTrace()};
  recorded.hasObservers = recorder.hasObservers;
  for (const Message &node : recorded.trace)
    if (auto site = recorder.sites.find(node.name); site != recorder.sites.end()) {
      completeSite(site->second, node);
      recorded.sites.push_back(std::move(site->second));
    }
  return recorded;
}

} // namespace ppl::ir
