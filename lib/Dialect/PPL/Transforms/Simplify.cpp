// See Simplifier.h for the rules.

#include "Dialect/PPL/Transforms/Rewrite.h"
#include "Dialect/PPL/Transforms/Simplifier.h"

namespace ppl::ir {

namespace {

class SimplifyingEmitter : public FunctionEmitter {
public:
  SimplifyingEmitter(mlir::MLIRContext *context, bool reciprocals)
      : FunctionEmitter(context), simplify_(reciprocals) {}

  void check(const Check &old) override {
    Check condition = old;
    condition.holds = simplify_(old.holds);
    if (core::literalOf(condition.holds) == 1)
      return;
    condition.value = simplify_(old.value);
    Emitter::check(condition);
  }
  void output(const std::string &name, const Tensor &value) override {
    Emitter::output(name, simplify_(value));
  }
  void objective(const Tensor &value) override { Emitter::objective(simplify_(value)); }

private:
  Simplifier simplify_;
};

} // namespace

#define GEN_PASS_DEF_SIMPLIFY
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

struct SimplifyPass : impl::SimplifyBase<SimplifyPass> {
  using Base::Base;

  void runOnOperation() override {
    if (mlir::failed(rewriteModels<SimplifyingEmitter>(getOperation(), reciprocals.getValue())))
      signalPassFailure();
  }
};

} // namespace
} // namespace ppl::ir
