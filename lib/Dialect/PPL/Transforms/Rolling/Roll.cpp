//   ppl.sample "y_1" from Normal(%s_1) observed(%y[1])       ppl.scan %t < 99 carrying(%s = %s_1) {
//   ppl.sample "y_2" from Normal(f(%s_1)) observed(%y[2])  =>  ppl.sample "y_1" from Normal(%s) ...
//   ...                                                        ppl.yield next(f(%s))
//                                                            }

#include "Dialect/PPL/Transforms/Enumeration/Enumerator.h"
#include "Dialect/PPL/Transforms/Enumeration/StateFlow.h"
#include "Dialect/PPL/Transforms/Rewrite.h"
#include "Dialect/PPL/Transforms/Rolling/Rollers.h"

namespace ppl::ir {

namespace {

bool canBeSummed(const Statements &statements) {
  try {
    enumerateStatements(statements);
    return true;
  } catch (const Error &) {
    return false;
  }
}

Statements roll(Statements statements, bool rollsStatements, bool enumerates) {
  auto always = [](const auto &) { return true; };
  Statements rolled = statements;
  bool changed = rollsStatements && rollStatements(rolled, always);
  changed |= rollTensors(rolled, always);
  if (!changed || !enumerates || canBeSummed(rolled))
    return rolled;

  // The rolled model cannot be summed, so roll it again but leave all that reads a state unrolled.
  Statements original = statements;
  StateFlow flow(original);
  auto isFixed = [&](const Tensor &tensor) { return !flow.dependsOnState(tensor); };
  rollStatements(statements, [&](const Statement &statement) {
    const auto *site = statement.as<Site>();
    return rollsStatements && !(site && site->isEnumerated()) &&
           llvm::all_of(tensorsOf(statement), isFixed);
  });
  rollTensors(statements, isFixed);
  return statements;
}

} // namespace

#define GEN_PASS_DEF_ROLL
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

struct RollPass : impl::RollBase<RollPass> {
  using Base::Base;

  void runOnOperation() override {
    auto rewrite = [&](mlir::Operation *model) {
      rewriteStatements(model, [&](Statements old) {
        return roll(std::move(old), statements, hasEnumeratedSites(model));
      });
    };
    if (mlir::failed(forEachModel(getOperation(), rewrite)))
      signalPassFailure();
  }
};

} // namespace
} // namespace ppl::ir
