#include "JIT/Programs/Lowering.h"

#include "Bridge/Lower.h"
#include "Dialect/PPL/Transforms/Handlers/Handlers.h"
#include "Effects/NameObserver.h"
#include "JIT/Entries.h"
#include "JIT/ModelAccess.h"
#include "ppl/Tensor/Elementwise.h"

namespace ppl::detail {

namespace {

/// Whether a pass can put a value in the place of a site's without changing what follows from it.
bool fitsInPlace(const Tensor &value, const Message &node) {
  if (node.kind == SiteKind::Factor || node.kind == SiteKind::PlateIndices)
    return false;
  if (node.kind == SiteKind::Deterministic && value.dtype() > node.value.dtype())
    return false;
  if (value.rank() < std::ssize(node.steps))
    return false;
  Shape shape = value.shape().last(value.rank() - std::ssize(node.steps));
  bool sameShape = compatible(shape, node.value.shape());
  return sameShape && (node.type == MessageType::Param || node.kind == SiteKind::Deterministic ||
                       compatible(shape, node.fn.shape()));
}

/// Whether some values are for single steps of scans, as "z[3]" is, which no pass looks for.
bool namesSteps(const SiteValues &values, const Trace &trace) {
  return std::ranges::any_of(values.names(), [&](const std::string &name) {
    return name.ends_with(']') && !trace.contains(name);
  });
}

/// Lowers a model that was recorded without its outermost handlers, and applies those as passes.
class HandlerPasses {
public:
  HandlerPasses(const Trace &trace, ir::Emitter &emitter, bool strict)
      : trace_(trace), emitter_(emitter), strict_(strict) {}

  /// Emits the handler's tensors, which must come before the first site. Returns false if its pass
  /// would not do what the handler does.
  bool prepare(const ConditionMessenger &condition) {
    if (namesSteps(condition.values(), trace_))
      return false;
    ConditionMessenger(condition).enter();
    Values values;
    for (const std::string &name : condition.values().names()) {
      const Message *node = trace_.find(name);
      if (!node || node->type != MessageType::Sample)
        continue;
      NameObserver::matched("condition", name);
      if (!add(values, condition.values().find(name), *node))
        return false;
    }
    rewrites_.emplace_back([values](ir::ModelOp model) { ir::conditionSites(model, values); });
    return true;
  }

  bool prepare(const ReplayMessenger &replay) {
    if (namesSteps(replay.values(), trace_))
      return false;
    ReplayMessenger(replay).enter();
    Values values;
    Values params;
    for (const Message &node : trace_) {
      if (node.type == MessageType::Sample || replay.params().contains(node.name))
        NameObserver::matched("replay", node.name);
      if (node.type == MessageType::Param && replay.params().contains(node.name) &&
          !add(params, replay.params().given(node.name), node))
        return false;
      if (node.type != MessageType::Sample || node.isObserved)
        continue;
      const Trace *source = replay.values().trace();
      const Message *recorded = source ? source->find(node.name) : nullptr;
      if (recorded && (recorded->type != MessageType::Sample || recorded->isObserved))
        return false;
      if (Tensor value = replay.values().find(node.name);
          value.defined() && !add(values, value, node))
        return false;
    }
    rewrites_.emplace_back(
        [values, params](ir::ModelOp model) { ir::replaySites(model, values, params); });
    return true;
  }

  bool prepare(const ScaleMessenger &scale) {
    rewrites_.emplace_back(
        std::bind(ir::scaleSites, std::placeholders::_1, emitter_.emit(scale.scale()), strict_));
    return true;
  }

  bool prepare(const MaskMessenger &mask) {
    rewrites_.emplace_back(
        std::bind(ir::maskSites, std::placeholders::_1, emitter_.emit(mask.mask()), strict_));
    return true;
  }

  void apply(mlir::Operation *model) const {
    for (const auto &rewrite : rewrites_)
      rewrite(llvm::cast<ir::ModelOp>(model));
  }

private:
  struct Values : llvm::StringMap<mlir::Value> {
    mlir::Value operator()(llvm::StringRef name, mlir::RankedTensorType) const {
      return lookup(name);
    }
  };

  bool add(Values &values, const Tensor &value, const Message &node) {
    if (!fitsInPlace(value, node))
      return false;
    values[node.name] = emitter_.emit(cast(value, std::max(value.dtype(), node.value.dtype())));
    return true;
  }

  const Trace &trace_;
  ir::Emitter &emitter_;
  bool strict_;
  std::vector<std::function<void(ir::ModelOp)>> rewrites_;
};

/// Returns nothing, and leaves the module empty, if `asPasses` and the handlers cannot run so.
std::optional<Data> lowerOnce(Session &session, const Model &model, const Data &data, bool strict,
                              TraceHistory &history, bool asPasses) {
  Recording recording(entriesOf(data),
                      history.firstData ? Recording::Captured::Replaced
                                        : Recording::Captured::MustAgree,
                      entriesOf(history.firstData.value_or(Data())));
  NameObserver names;
  const Data inside = inputFor(recording, data);

  ir::RecordedModel recorded;
  try {
    recorded = ir::recordModel(
        [&] { asPasses ? ModelAccess::runBody(model, inside) : model(inside); }, history.params);
  } catch (const Error &) {
    if (asPasses)
      return std::nullopt;
    throw;
  }

  ir::Emitter emitter(session.context(), &recording);
  HandlerPasses passes(recorded.trace, emitter, strict);
  auto prepare = [&](const auto &handler) {
    return !handler.hasOperations() && passes.prepare(handler);
  };
  auto runsAsPass = [&](const OuterHandler &handler) { return std::visit(prepare, handler); };
  if (asPasses &&
      (recorded.hasObservers || !std::ranges::all_of(ModelAccess::handlers(model), runsAsPass)))
    return std::nullopt;
  if (strict)
    names.requireMatched(recorded.trace);

  ir::lowerSites(std::move(recorded.statements), recording, strict, emitter);
  mlir::Operation *op = ir::createModel(session.module(), "model");
  emitter.moveInto(op);
  passes.apply(op);
  return withCaptured(data, recording);
}

} // namespace

Data lowerModel(Session &session, const Model &model, const Data &data, bool strict,
                TraceHistory &history) {
  std::optional<Data> all;
  if (!ModelAccess::handlers(model).empty())
    all = lowerOnce(session, model, data, strict, history, /*asPasses=*/true);
  if (!all)
    all = lowerOnce(session, model, data, strict, history, /*asPasses=*/false);
  if (!history.firstData)
    history.firstData = data;
  return *all;
}

} // namespace ppl::detail
