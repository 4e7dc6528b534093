//   %z = ppl.sample "z" from Categorical(%w) in %rows enumerate
//   ppl.sample "y" from Normal(%mu[%z], 1) in %rows observed(%y)
//     =>    ppl.factor "sum over z" (sum over rows of log sum over k of %w[k] N(%y | %mu[k], 1))

#include "Dialect/PPL/IR/Ops.h"
#include "Dialect/PPL/Transforms/Enumeration/Enumerator.h"
#include "Dialect/PPL/Transforms/Rewrite.h"

#include "llvm/ADT/StringSwitch.h"

namespace ppl::ir {

bool hasEnumeratedSites(mlir::Operation *model) {
  return holdsOp(model, [](mlir::Operation *op) {
    auto site = llvm::dyn_cast<SampleOp>(op);
    return site && site.getEnumerate() && !site.getObserved() && !site.getReplayed();
  });
}

#define GEN_PASS_DEF_ENUMERATE
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

struct EnumeratePass : impl::EnumerateBase<EnumeratePass> {
  using Base::Base;

  void runOnOperation() override {
    auto sumOut = [&](mlir::Operation *model) {
      auto wanted = llvm::StringSwitch<std::optional<Query>>(query)
                        .Case("", Query::None)
                        .Case("marginals", Query::Marginals)
                        .Case("map", Query::Map)
                        .Case("draw", Query::Draw)
                        .Default(std::nullopt);
      if (!wanted)
        throw Error(ErrorKind::BadUsage, "the query must be marginals, map or draw");
      if (hasEnumeratedSites(model))
        rewriteStatements(model, [&](Statements statements) {
          return enumerateStatements(std::move(statements), *wanted);
        });
    };
    if (mlir::failed(forEachModel(getOperation(), sumOut)))
      signalPassFailure();
  }
};

} // namespace
} // namespace ppl::ir
