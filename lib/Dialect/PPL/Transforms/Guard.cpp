//   ppl.gather %x[%i]    =>    ppl.check index (0 <= %i < n)            for an index from the data
//                              ppl.gather %x[select(0 <= %i < n, %i, 0)]    for any other
//
// A while loop that reaches its limit counts as a failure, as an index out of range and a solver's
// fault do. Integers that may overflow are watched too: see OverflowGuard.h.

#include "Dialect/PPL/Transforms/GuardedLoop.h"
#include "Dialect/PPL/Transforms/OverflowGuard.h"
#include "Dialect/PPL/Transforms/Rewrite.h"
#include "Tensor/Extent.h"
#include "Tensor/Failure.h"
#include "Tensor/Primitives/Fault.h"
#include "Tensor/Regions/Recurrence.h"
#include "ppl/Tensor/Operations.h"

#include <limits>
#include <map>

namespace ppl::ir {

namespace {

using core::Op;

/// Makes each index an integer, and keeps in range those that only an evaluation knows.
class IndexClamper : public core::GraphRewriter {
public:
  /// Is shown each index once, with the size of its axis. One in the body of a recurrence comes
  /// with its values in all steps.
  using Observer = std::function<void(const Tensor &index, const Size &size)>;

  /// `require` is shown the other conditions that must hold: that each while loop has ended, and
  /// that the indices in it were in range.
  IndexClamper(Observer observe, OnCondition require)
      : observe_(std::move(observe)), require_(std::move(require)) {}

  Tensor ofResult(const Tensor &root) { return (*this)(root); }

private:
  // The eager kernels, which compute all that depends on data alone, check their own indices.
  bool stopsAt(const core::Node &node) const override {
    return !(node.dependence & core::OnLatent);
  }

  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override {
    const core::Node &node = core::nodeOf(tensor);
    if (operands.empty())
      return tensor;
    if (node.op == Op::Recurrence)
      return clampInRecurrence(node, std::move(operands));
    if (node.op == Op::While)
      return clampInWhile(node, operands);
    if (core::isFault(node.op)) {
      require_(core::apply(node.op, {sum(operands[0])}) == 0);
      return zeros(node.shape);
    }
    if (node.op == Op::Gather || node.op == Op::ScatterAdd) {
      const Tensor &table = node.op == Op::Gather ? operands[0] : tensor;
      operands[1] = clamp(operands[1], table.size(node.attributes[0]));
    }
    return core::reapply(node, std::move(operands));
  }

  Tensor clampInRecurrence(const core::Node &node, std::vector<Tensor> operands) {
    std::vector<std::tuple<Tensor, Size, Location>> indices;
    std::vector<Tensor> conditions;
    IndexClamper inside(
        [&](const Tensor &index, const Size &size) {
          indices.emplace_back(index, size, core::LocationScope::current());
        },
        [&](const Tensor &holds) { conditions.push_back(holds); });
    auto body = std::make_shared<core::Body>(*node.body);
    for (Tensor &next : body->results)
      next = inside(next);
    Tensor result = core::apply(node.op, std::move(operands), node.attributes, body);
    for (const auto &[index, size, location] : indices) {
      core::LocationScope scope(location);
      observe_(core::inEveryStep(result, index), size);
    }
    for (const Tensor &holds : conditions)
      require_(core::inEveryStep(result, holds));
    return result;
  }

  Tensor clampInWhile(const core::Node &node, const std::vector<Tensor> &operands) {
    auto makeClamper = [&](const OnCondition &require) {
      auto observe = [this, require](const Tensor &index, const Size &size) {
        if (core::dependsOnLatent(index))
          require(core::isValidIndex(index, size));
        else
          observe_(index, size);
      };
      return IndexClamper(observe, require);
    };
    Tensor result = guardWhile(node, operands, makeClamper, require_);
    require_(!core::resultOf(result, 0));
    return result;
  }

  Tensor clamp(const Tensor &index, const Size &size) {
    const core::Node *origin = size.isSymbolic() ? core::rawNode(size) : nullptr;
    auto &[kept, clamped] = indices_[{core::rawNode(index), size.peek(), origin}];
    if (clamped.defined())
      return clamped;
    kept = {index, size};
    clamped = cast(index, DType::Int);
    // Nothing indexes an empty axis, whatever the inputs are.
    if (core::dependsOnLatent(index) && size.peek() == 0 && index.numel().peek() != 0)
      throw Error(ErrorKind::BadIndex, "an axis of size 0 cannot be indexed");
    observe_(index, size);
    if (core::dependsOnLatent(index))
      clamped = where(core::isValidIndex(index, size), clamped, 0);
    return clamped;
  }

  Observer observe_;
  OnCondition require_;
  /// By index and size, which are held so that their addresses are not reused.
  std::map<std::tuple<const core::Node *, int64_t, const core::Node *>,
           std::pair<std::pair<Tensor, Size>, Tensor>>
      indices_;
};

class Guarder : public FunctionEmitter {
public:
  Guarder(mlir::MLIRContext *context, bool report) : FunctionEmitter(context), report_(report) {}

  void check(const Check &condition) override {
    if (core::dependsOnLatent(condition.holds))
      countFailures(guard(condition.holds));
    else
      Emitter::check(condition);
  }

  void output(const std::string &name, const Tensor &value) override {
    Emitter::output(name, guard(value));
  }

  void objective(const Tensor &value) override { objective_ = guard(value); }

  void finish() override {
    if (!objective_.defined() && !report_ && core::dependsOnLatent(failures_))
      throw Error(ErrorKind::BadProgram,
                  "an index or a check can fail, and there is no objective to show it; run "
                  "--ppl-sum-factors first, or set report to true");
    if (objective_.defined())
      Emitter::objective(
          where(failures_ == 0, objective_, -std::numeric_limits<double>::infinity()));
    if (report_)
      Emitter::output("failures", failures_);
  }

private:
  Tensor guard(const Tensor &x) { return clamp_(overflow_.ofResult(x)); }

  void checkIndex(const Tensor &index, const Size &size) {
    if (core::dependsOnLatent(index) && size.isSymbolic())
      Emitter::check({.kind = ErrorKind::BadIndex,
                      .statement = "the size of an axis that is indexed must be at least 1",
                      .location = core::LocationScope::current(),
                      .holds = Tensor(size) > 0 || Tensor(index.numel()) == 0,
                      .value = size});
    if (core::dependsOnLatent(index))
      return countFailures(core::isValidIndex(index, size));
    Emitter::check({.kind = ErrorKind::BadIndex,
                    .statement = core::indexRequirement(size.peek()),
                    .location = core::LocationScope::current(),
                    .holds = dropUnitAxes(core::isValidIndex(index, size)),
                    .value = dropUnitAxes(index)});
  }

  /// An index as the user wrote it, without the axes that were added to fit the table.
  static Tensor dropUnitAxes(const Tensor &x) {
    core::Extents sizes = core::extentsOf(x);
    std::erase(sizes, 1);
    return reshape(x, core::shapeOf(sizes));
  }

  void countFailures(const Tensor &holds) { failures_ += sum(where(holds, 0.0, 1.0)); }

  bool report_;
  Tensor objective_;
  Tensor failures_ = 0.0;
  IndexClamper clamp_{[this](const Tensor &index, const Size &size) { checkIndex(index, size); },
                      [this](const Tensor &holds) { countFailures(holds); }};
  OverflowGuard overflow_{[this](const Tensor &fits) { countFailures(clamp_(fits)); }};
};

} // namespace

#define GEN_PASS_DEF_GUARD
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

struct GuardPass : impl::GuardBase<GuardPass> {
  using Base::Base;

  void runOnOperation() override {
    if (mlir::failed(rewriteModels<Guarder>(getOperation(), report.getValue())))
      signalPassFailure();
  }
};

} // namespace
} // namespace ppl::ir
