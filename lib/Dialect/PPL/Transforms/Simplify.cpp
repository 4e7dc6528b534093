// See Simplifier.h and Tabulator.h for the rules.

#include "Dialect/PPL/Transforms/Rewrite.h"
#include "Dialect/PPL/Transforms/Simplifier.h"
#include "Dialect/PPL/Transforms/Tabulator.h"

namespace ppl::ir {

namespace {

class SimplifyingEmitter : public FunctionEmitter {
public:
  SimplifyingEmitter(mlir::MLIRContext *context, Simplifier::Options options)
      : FunctionEmitter(context), normalise_(options) {}

  void check(const Check &old) override {
    Check condition = old;
    condition.holds = simplify(old.holds);
    if (core::literalOf(condition.holds) == 1)
      return;
    condition.value = simplify(old.value);
    Emitter::check(condition);
  }
  void output(const std::string &name, const Tensor &value) override {
    Emitter::output(name, simplify(value));
  }
  void objective(const Tensor &value) override { Emitter::objective(simplify(value)); }

private:
  Tensor simplify(const Tensor &x) { return normalise_(tabulate_(normalise_(x))); }

  Simplifier normalise_;
  Tabulator tabulate_;
};

} // namespace

#define GEN_PASS_DEF_SIMPLIFY
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

struct SimplifyPass : impl::SimplifyBase<SimplifyPass> {
  using Base::Base;

  void runOnOperation() override {
    Simplifier::Options options{.reciprocals = reciprocals, .sweeps = sweeps};
    if (mlir::failed(rewriteModels<SimplifyingEmitter>(getOperation(), options)))
      signalPassFailure();
  }
};

} // namespace
} // namespace ppl::ir
