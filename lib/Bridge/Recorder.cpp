#include "Bridge/Recorder.h"

#include "Dialect/PPL/IR/SiteShapes.h"
#include "Effects/Stack.h"
#include "Tensor/Graph/Node.h"
#include "ppl/Distributions/Description.h"
#include "ppl/Effects/Effects.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

namespace ppl::ir {

using namespace ppl::detail;

namespace {

/// Whether a messenger acts the same whatever those outside it do.
bool ignoresOuterHandlers(const Messenger *messenger) {
  return !messenger->hasOperations() &&
         isOneOf<ConditionMessenger, MaskMessenger, ParamStoreMessenger, PlateMessenger,
                 ReplayMessenger, ScaleMessenger, SeedMessenger, StepMessenger>(messenger);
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
  // A site for the indices serves any size, so only leaving it out rests on the data.
  const Tensor takesAll = Tensor(subsample.eventShape()[0]) >= size;
  return valueOf(takesAll).item<bool>() && takesAll.item<bool>();
}

/// The outermost messenger. It stands in for each draw, and gives each site a result of its own, so
/// that a pass can redirect the site's users.
class Recorder : public Messenger, public ModelRecorder {
public:
  Recorder(ParamValues &params, const TraceMessenger &tracer) : params_(params), tracer_(tracer) {}

  /// A scan, with the range of the trace's nodes that it has made.
  struct Span {
    Scan scan;
    size_t begin = 0;
    size_t end = 0;
    size_t depth = 0;
    /// False if an exception has cut the body short.
    bool isWhole = false;
  };

  ScanStep scan(const Size &length, const std::vector<Tensor> &init,
                const ScanBody &body) override {
    Span &span =
        scans.emplace_back(Span{{LocationScope::current(), {length, makeStepIndex()}, depth_ > 0},
                                tracer_.trace().size(),
                                0,
                                depth_});
    std::vector<Tensor> carry;
    for (const Tensor &first : init)
      span.scan.loop.carries.push_back(
          {carry.emplace_back(makeStepValue(first.dtype(), first.shape())), first, {}});
    ScanStep step;
    ++depth_;
    try {
      step = body(carry, span.scan.loop.index);
    } catch (...) {
      --depth_;
      throw;
    }
    --depth_;
    span.end = tracer_.trace().size();
    span.isWhole = true;
    for (size_t i = 0; i < init.size(); ++i) {
      span.scan.loop.carries[i].next = step.carry[i];
      step.carry[i] = select(span.scan.addOutput(step.carry[i]), 0, -1);
    }
    for (Tensor &output : step.outputs)
      output = span.scan.addOutput(output);
    return step;
  }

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
    message.value = depth_ > 0 ? makeStepValue(message.fn.dtype(), message.fn.shape())
                               : makePlaceholder(message.fn.dtype(), message.fn.shape());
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
      if (message.scale.defined() && !dependsOnStep(message.scale))
        site.scales = {cast(message.scale, DType::Real)};
      if (message.mask.defined() && !dependsOnStep(message.mask))
        site.masks = {cast(message.mask, DType::Bool)};
      site.own = site.given.defined() ? site.given : valueOf(message.value);
      if (!site.given.defined())
        params_[message.name] = site.own;
      site.result = makeResult(site, DType::Real);
    }
    message.value = site.result;
  }

  std::unordered_map<std::string, Site> sites;
  /// In the order in which they began.
  std::deque<Span> scans;
  bool hasObservers = false;

private:
  ParamValues &params_;
  const TraceMessenger &tracer_;
  size_t depth_ = 0;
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
  site.enumerate = node.infer.enumerate.has_value() && !site.observed;
  site.unexpanded = !compatible(site.withPlates(node.fn.batchShape()), node.fn.batchShape());
  if (node.kind == SiteKind::PlateIndices)
    return;
  if (node.scale.defined())
    site.scales = {cast(node.scale, DType::Real)};
  if (node.mask.defined())
    site.masks = {cast(node.mask, DType::Bool)};
}

/// Puts the sites into their scans. A param is the same in every step, so it goes before them.
class Nester {
public:
  Nester(Recorder &recorder, const Trace &trace) : recorder_(recorder), nodes_(trace.nodes()) {}

  Statements run() {
    fill(top_, nodes_.size(), 0);
    return std::move(top_);
  }

private:
  void fill(Statements &statements, size_t end, size_t depth) {
    for (;;) {
      const auto &scans = recorder_.scans;
      if (scan_ < scans.size() && scans[scan_].begin == node_ && scans[scan_].depth == depth) {
        const Recorder::Span &span = scans[scan_++];
        Nest nest{span.scan, {}};
        fill(nest.body, std::max(span.end, node_), depth + 1);
        if (span.isWhole)
          statements.emplace_back(std::move(nest));
      } else if (node_ < end) {
        const Message &node = nodes_[node_++];
        if (auto site = recorder_.sites.find(node.name); site != recorder_.sites.end()) {
          completeSite(site->second, node);
          (node.type == MessageType::Param ? top_ : statements)
              .emplace_back(std::move(site->second));
        }
      } else {
        return;
      }
    }
  }

  Recorder &recorder_;
  std::span<const Message> nodes_;
  Statements top_;
  size_t node_ = 0;
  size_t scan_ = 0;
};

} // namespace

RecordedModel recordModel(const std::function<void()> &model, ParamValues &params) {
  FreshStack fresh;
  TraceMessenger tracer;
  Recorder recorder(params, tracer);
  Stack::current().validates = false;
  Stack::current().recorder = &recorder;
  auto scope = with(recorder, tracer);
  tracer.call(model);
  return {tracer.getTrace(), Nester(recorder, tracer.trace()).run(), recorder.hasObservers};
}

} // namespace ppl::ir
