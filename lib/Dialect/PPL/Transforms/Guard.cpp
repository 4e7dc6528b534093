//   ppl.gather %x[%i]    =>    ppl.check index (0 <= %i < n)            for an index from the data
//                              ppl.gather %x[select(0 <= %i < n, %i, 0)]    for any other

#include "Dialect/PPL/Transforms/Rewrite.h"
#include "Tensor/Failure.h"
#include "Tensor/Graph.h"
#include "ppl/Tensor/Operations.h"

#include <limits>
#include <map>

namespace ppl::ir {

namespace {

using core::Op;

class Guarder : public FunctionEmitter, core::GraphRewriter {
public:
  Guarder(mlir::MLIRContext *context, bool report) : FunctionEmitter(context), report_(report) {}

  void check(const Check &condition) override {
    if (core::dependsOnLatent(condition.holds))
      countFailures((*this)(condition.holds));
    else
      Emitter::check(condition);
  }

  void output(const std::string &name, const Tensor &value) override {
    Emitter::output(name, (*this)(value));
  }

  void objective(const Tensor &value) override { objective_ = (*this)(value); }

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
  // The eager kernels, which compute all that depends on data alone, check their own indices.
  bool stopsAt(const core::Node &node) const override {
    return !(node.dependence & core::OnLatent);
  }

  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override {
    const core::Node &node = core::nodeOf(tensor);
    if (operands.empty())
      return tensor;
    if (node.op == Op::Gather || node.op == Op::ScatterAdd) {
      const Tensor &table = node.op == Op::Gather ? operands[0] : tensor;
      operands[1] = guardIndex(operands[1], table.size(node.attributes[0]).peek());
    }
    return core::reapply(node, std::move(operands));
  }

  Tensor guardIndex(const Tensor &index, int64_t size) {
    auto &[kept, guarded] = indices_[{core::rawNode(index), size}];
    if (guarded.defined())
      return guarded;
    kept = index;
    guarded = cast(index, DType::Int);
    Tensor valid = index >= 0 && index < size;
    if (index.dtype() == DType::Real)
      valid = valid && floor(index) == index;
    if (core::dependsOnLatent(index) && size > 0) {
      countFailures(valid);
      return guarded = where(valid, guarded, 0);
    }
    // Nothing indexes an empty axis, whatever the inputs are.
    if (core::dependsOnLatent(index) && index.numel().peek() > 0)
      throw Error(ErrorKind::BadIndex, "an axis of size 0 cannot be indexed");
    if (!core::dependsOnLatent(index))
      Emitter::check({.kind = ErrorKind::BadIndex,
                      .statement = core::indexRequirement(size),
                      .location = core::LocationScope::current(),
                      .holds = dropUnitAxes(valid),
                      .value = dropUnitAxes(index)});
    return guarded;
  }

  /// An index as the user wrote it, without the axes that were added to fit the table.
  static Tensor dropUnitAxes(const Tensor &x) {
    std::vector<int64_t> sizes = x.shape().peek();
    std::erase(sizes, 1);
    return reshape(x, Shape(sizes));
  }

  void countFailures(const Tensor &holds) { failures_ += sum(where(holds, 0.0, 1.0)); }

  bool report_;
  Tensor objective_;
  Tensor failures_ = 0.0;
  std::map<std::pair<const core::Node *, int64_t>, std::pair<Tensor, Tensor>> indices_;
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
