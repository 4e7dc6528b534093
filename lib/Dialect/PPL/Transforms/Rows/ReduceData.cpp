//   sum(f(%X[i], %a[%g[i]]))    =>    ppl.assume (the number of distinct rows) is 300
//                                     sum(%counts * f(%X[%first[i]], %a[%g[%first[i]]]))
//
// See the folder Rows for the rewrites.

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Rewrite.h"
#include "Dialect/PPL/Transforms/Rows/GridTrimmer.h"
#include "Dialect/PPL/Transforms/Rows/Reducer.h"
#include "Dialect/PPL/Transforms/Rows/RowRewriter.h"
#include "Dialect/PPL/Transforms/Simplify/Simplifier.h"
#include "ppl/Tensor/Operations.h"

#include "mlir/IR/Builders.h"

namespace ppl::ir {

#define GEN_PASS_DEF_REDUCEDATA
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

using namespace patterns;

/// The objective and the checks that depend on inputs are rewritten together, since they share
/// work.
class DataReducer : public FunctionEmitter {
public:
  DataReducer(mlir::MLIRContext *context, const Data &data, bool shrink)
      : FunctionEmitter(context), evidence_(data), reducer_(evidence_, shrink) {}

  void check(const Check &condition) override {
    if (core::dependsOnLatent(condition.holds) &&
        condition.holds.numel().peek() >= TermFinder::fewestRows)
      checks_.push_back(condition);
    else
      Emitter::check(condition);
  }
  void objective(const Tensor &value) override { objective_ = normalise_(value); }

  void finish() override {
    std::vector<Tensor> roots;
    for (const Check &condition : checks_)
      roots.push_back(normalise_(failures(normalise_(condition.holds))));
    if (objective_.defined())
      roots.push_back(objective_);
    const std::vector<Tensor> asWritten = roots;
    roots = trimGrids(roots, evidence_, reducer_.rewrites);
    for (Tensor &root : roots)
      root = normalise_(root);
    const TermFinder finder(roots);
    std::vector<Term> terms;
    for (auto [owner, total] : llvm::enumerate(finder.sums()))
      finder.split(operand(total), owner, terms);
    const std::vector<Tensor> totals = reducer_.run(terms, finder.sums().size());
    if (reducer_.rewrites.empty())
      return;

    for (const Assumption &assumption : evidence_.assumptions)
      Emitter::assume({normalise_(assumption.value), assumption.expected, assumption.location});
    // A sum may be an operand of a later one, so each replacement is itself substituted.
    Substituter substitute;
    for (auto [old, total] : llvm::zip(finder.sums(), totals))
      if (total.defined())
        substitute.replace(old, substitute(reshape(total, old.shape())));
    for (auto [condition, count, old] : llvm::zip(checks_, roots, asWritten)) {
      if (Tensor reduced = substitute(count); !same(reduced, old)) {
        condition.holds = condition.value = normalise_(reduced == 0);
        condition.eventRank = 0;
        condition.stepNames = nullptr;
      }
      Emitter::check(condition);
    }
    if (objective_.defined())
      Emitter::objective(normalise_(substitute(roots.back())));
  }

  const auto &rewrites() const { return reducer_.rewrites; }

private:
  /// Counts the elements that fail a check, writing `excused || holds` as a masked sum over rows.
  static Tensor failures(const Tensor &holds) {
    for (size_t i = 0; is(holds, Op::Or) && i < 2; ++i)
      if (!core::dependsOnLatent(operand(holds, i)))
        return sum(where(!operand(holds, i), where(operand(holds, 1 - i), 0.0, 1.0), 0.0));
    return sum(where(holds, 0.0, 1.0));
  }

  Evidence evidence_;
  Reducer reducer_;
  Simplifier normalise_{{}};
  std::vector<Check> checks_;
  Tensor objective_;
};

struct ReduceDataPass : impl::ReduceDataBase<ReduceDataPass> {
  using Base::Base;

  void runOnOperation() override {
    auto reduce = [&](mlir::Operation *model) {
      const Data all = withFiles(given, *files);
      DataReducer reducer(&getContext(), all, shrink);
      interpret(model, reducer);
      if (reducer.rewrites().empty())
        return;
      reducer.moveInto(model);
      mlir::Builder builder(&getContext());
      llvm::SmallVector<mlir::Attribute> notes;
      for (const auto &[location, text] : reducer.rewrites())
        notes.push_back(
            builder.getStringAttr(location.known() ? location.str() + ": " + text : text));
      model->setAttr(rewritesAttribute, builder.getArrayAttr(notes));
    };
    if (mlir::failed(forEachModel(getOperation(), reduce)))
      signalPassFailure();
  }

  Data given;
};

} // namespace

std::unique_ptr<mlir::Pass> createReduceData(Data data, bool shrink) {
  auto pass = std::make_unique<ReduceDataPass>(ReduceDataOptions{.shrink = shrink});
  pass->given = std::move(data);
  return pass;
}

} // namespace ppl::ir
