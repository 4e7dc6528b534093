//   ppl.sample "y_1" from Normal(%s_1) observed(%y[1])       ppl.scan %t < 99 carrying(%s = %s_1) {
//   ppl.sample "y_2" from Normal(f(%s_1)) observed(%y[2])  =>  ppl.sample "y_1" from Normal(%s) ...
//   ...                                                        ppl.yield next(f(%s))
//                                                            }

#include "Dialect/PPL/Transforms/Enumeration/Enumerator.h"
#include "Dialect/PPL/Transforms/Enumeration/StateFlow.h"
#include "Dialect/PPL/Transforms/Rewrite.h"
#include "Dialect/PPL/Transforms/Rolling/Rollers.h"
#include "Tensor/Remarks.h"

#include "llvm/ADT/MapVector.h"

namespace ppl::ir {

namespace {

/// Fewer steps than this are too little code to be worth a remark.
constexpr size_t manySteps = 32;

bool canBeSummed(const Statements &statements) {
  const core::Remarks ofTrial;
  try {
    enumerateStatements(statements);
    return true;
  } catch (const Error &) {
    return false;
  }
}

/// Remarks on the line of which the statements still hold the most steps, if those are many.
void remarkOnSteps(const Statements &statements, const std::string &cause) {
  struct Line {
    Location location;
    size_t steps = 0;
  };
  llvm::MapVector<Signature, Line> sites, arithmetic;
  auto count = [](auto &lines, Location location, Signature kind) {
    Line &line = lines[llvm::hash_combine(location.file, location.line, location.column, kind)];
    line = {location, line.steps + 1};
  };
  std::vector<Tensor> roots;
  for (const Statement &statement : statements) {
    if (const auto *site = statement.as<Site>())
      count(sites, site->location, static_cast<Signature>(site->kind));
    llvm::append_range(roots, tensorsOf(statement));
  }
  auto isKnownAtBind = [](const core::Node &node) { return !(node.dependence & core::OnLatent); };
  for (const Tensor &tensor : core::topologicalOrder(roots, isKnownAtBind))
    if (const core::Node &node = *core::rawNode(tensor); !node.operands.empty())
      count(arithmetic, node.location, signatureOf(node));

  // The arithmetic of a step belongs to its sites, so one remark on it is enough.
  auto longest = [&](const auto &lines, const char *what) {
    const auto *line = llvm::max_element(
        lines, [](const auto &a, const auto &b) { return a.second.steps < b.second.steps; });
    if (lines.empty() || line->second.steps < manySteps || !line->second.location.known())
      return false;
    core::remark(
        line->second.location,
        std::to_string(line->second.steps) + " " + what +
            " of this line stay written out, which is several times slower than a loop: " + cause);
    return true;
  };
  if (!longest(sites, "sites"))
    longest(arithmetic, "operations");
}

Statements roll(Statements statements, bool rollsStatements, bool enumerates) {
  auto always = [](const auto &) { return true; };
  Statements rolled = statements;
  bool changed = rollsStatements && rollStatements(rolled, always);
  changed |= rollTensors(rolled, always);
  if (!changed || !enumerates || canBeSummed(rolled)) {
    remarkOnSteps(rolled, "the steps are not alike; use a plate or a scan");
    return rolled;
  }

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
  remarkOnSteps(statements, "their enumerated states cannot be summed as a chain");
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
