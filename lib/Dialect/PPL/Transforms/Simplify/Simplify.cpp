// See Simplifier.h, Scalariser.h, Tabulator.h and Sums/Contractor.h for the rules.

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Rewrite.h"
#include "Dialect/PPL/Transforms/Simplify/Scalariser.h"
#include "Dialect/PPL/Transforms/Simplify/Simplifier.h"
#include "Dialect/PPL/Transforms/Simplify/Tabulator.h"
#include "Dialect/PPL/Transforms/Sums/Contractor.h"

namespace ppl::ir {

namespace {

class SimplifyingEmitter : public FunctionEmitter {
public:
  SimplifyingEmitter(mlir::MLIRContext *context, Simplifier::Options options, bool counts)
      : FunctionEmitter(context), isLast_(options.sweeps),
        prepare_({.reciprocals = options.reciprocals}), normalise_(options), tabulate_(counts) {}

  void check(const Check &old) override {
    Check condition = old;
    condition.holds = simplify(old.holds);
    if (core::literalOf(condition.holds) == 1 || isProven(condition.holds))
      return;
    condition.value = simplify(old.value);
    // Generated code only counts the failures of such a check, so any equivalent will do.
    if (Tensor cheaper = isLast_ ? condition.holds : contract_.condition(condition.holds);
        !patterns::same(cheaper, condition.holds)) {
      condition.holds = condition.value = cheaper;
      condition.eventRank = 0;
      condition.stepNames = nullptr;
    }
    Emitter::check(condition);
  }
  void output(const std::string &name, const Tensor &value) override {
    Emitter::output(name, simplify(value));
  }
  void objective(const Tensor &value) override { Emitter::objective(simplify(value)); }

private:
  Tensor simplify(Tensor x) {
    if (isLast_ && Scalariser::mayApplyTo(x)) {
      prepare_.findSharedDivisors(x);
      x = scalarise_(prepare_(x));
    }
    normalise_.findSharedDivisors(x);
    x = normalise_(x);
    return normalise_(tabulate_(isLast_ ? x : contract_(x)));
  }

  /// Whether a condition on inputs can fail only by a NaN, which reaches the objective by itself.
  bool isProven(const Tensor &holds, int depth = 4) {
    using namespace patterns;
    const Tensor &x = unbroadcast(holds);
    if (!core::dependsOnLatent(x) || depth == 0)
      return false;
    if (is(x, Op::And))
      return isProven(operand(x, 0), depth - 1) && isProven(operand(x, 1), depth - 1);
    if (is(x, Op::Or))
      return isProven(operand(x, 0), depth - 1) || isProven(operand(x, 1), depth - 1);
    return is(x, Op::LessEqual) && bounds_.of(operand(x, 0)).high <= bounds_.of(operand(x, 1)).low;
  }

  Bounds bounds_;
  bool isLast_;
  Simplifier prepare_;
  Scalariser scalarise_;
  Simplifier normalise_;
  Contractor contract_{normalise_};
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
    if (mlir::failed(rewriteModels<SimplifyingEmitter>(getOperation(), options, counts.getValue())))
      signalPassFailure();
  }
};

} // namespace
} // namespace ppl::ir
