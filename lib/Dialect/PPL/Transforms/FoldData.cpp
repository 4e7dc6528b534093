//   select(%time > 0, %x, -inf)         =>    ppl.assume all(%time > 0);  %x
//   select(%seen, %g * %X, 0)           =>    ppl.assume all(finite(%X));  select(%seen, %g, 0) *
//   %X
//   select(any(%x == 0) and %c, 0, %g)  =>    ppl.assume not any(%x == 0);  %g
//   %y * f(%a) + (1 - %y) * f(%b)       =>    ppl.assume each %y is 0 or 1;  f(select(%y, %a, %b))

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Rewrite.h"
#include "Dialect/PPL/Transforms/Rows/Evidence.h"
#include "Dialect/PPL/Transforms/Rows/Terms.h"
#include "Dialect/PPL/Transforms/Simplify/Simplifier.h"
#include "ppl/Tensor/Operations.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

namespace ppl::ir {

#define GEN_PASS_DEF_FOLDDATA
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

using namespace patterns;

/// Takes graphs in the Simplifier's normal form.
class ConditionFolder : public core::GraphRewriter {
public:
  explicit ConditionFolder(Evidence &evidence) : evidence_(evidence) {}

private:
  bool stopsAt(const core::Node &node) const override {
    return !(node.dependence & core::OnLatent);
  }

  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override {
    if (operands.empty())
      return isLongCondition(tensor) ? fold(tensor) : tensor;
    // The guard of a gradient, which most data does not need. See Tensor/Pinning.h.
    if (is(tensor, Op::And) || is(tensor, Op::Recurrence))
      for (Tensor &x : operands)
        if (x.dtype() == DType::Bool && !core::dependsOnLatent(x) && x.numel().peek() == 1 &&
            isFalse(x))
          x = expand(false, x.shape());
    if (Tensor moved = is(tensor, Op::Where) ? selectEarlier(operands) : Tensor(); moved.defined())
      return expand(moved, tensor.shape());
    if (Tensor once = is(tensor, Op::Add) ? takeOutcome(operands) : Tensor(); once.defined())
      return expand(once, tensor.shape());
    return withOperands(tensor, std::move(operands));
  }

  static bool isLongCondition(const Tensor &x) {
    return x.dtype() == DType::Bool && !core::dependsOnLatent(x) &&
           x.numel().peek() >= TermFinder::fewestRows;
  }

  /// The bind program reports a fault of the data.
  bool holds(const Tensor &fact) {
    try {
      return evidence_.look(fact) && evidence_.assume(fact);
    } catch (const Error &) {
      return false;
    }
  }

  /// Of one element. Many guards share a few alternatives, so each of those is assumed by itself.
  bool isFalse(const Tensor &flag, int depth = 0) {
    if (is(flag, Op::Reshape))
      return isFalse(operand(flag), depth);
    if (auto found = flags_.find(rawNode(flag)); found != flags_.end())
      return found->second.second;
    const bool result =
        is(flag, Op::Or) && depth < deepestAlternative
            ? isFalse(operand(flag, 0), depth + 1) && isFalse(operand(flag, 1), depth + 1)
            : holds(!any(flag));
    flags_.try_emplace(rawNode(flag), flag, result);
    return result;
  }

  /// A literal, or an earlier condition with the same elements.
  Tensor fold(const Tensor &condition) {
    for (bool flag : {true, false})
      if (holds(all(condition == flag)))
        return expand(flag, condition.shape());
    for (const Tensor &earlier : conditions_)
      if (sizesOf(earlier) == sizesOf(condition) && holds(all(earlier == condition)))
        return earlier;
    if (conditions_.size() < mostCompared)
      conditions_.push_back(condition);
    return condition;
  }

  /// A select that keeps the NaN of a masked row out of a product with each of its columns.
  Tensor selectEarlier(const std::vector<Tensor> &x) {
    const Tensor &product = x[1];
    for (size_t i = 0; core::literalOf(x[2]) == 0 && is(product, Op::Mul) && i < 2; ++i) {
      const Tensor &data = operand(product, i), &other = operand(product, 1 - i);
      const int64_t count = broadcastShapes(x[0].shape(), other.shape()).numel().peek();
      if (!core::dependsOnLatent(data) && count < product.numel().peek() &&
          count >= TermFinder::fewestRows && holds(isFinite(sum(data))))
        return where(x[0], other, 0.0) * data;
    }
    return {};
  }

  /// The log probability of a trial, which needs only the function of the outcome that was seen.
  Tensor takeOutcome(const std::vector<Tensor> &terms) {
    auto isWeighted = [](const Tensor &x) {
      return is(x, Op::MulOrZero) && !core::dependsOnLatent(operand(x)) &&
             sizesOf(operand(x, 1)) == sizesOf(x) && x.numel().peek() >= TermFinder::fewestRows;
    };
    if (!std::ranges::all_of(terms, isWeighted))
      return {};
    const Tensor &a = operand(terms[0]), &b = operand(terms[1]);
    const Tensor once = eitherOf(a == 1, operand(terms[0], 1), operand(terms[1], 1));
    return once.defined() && holds(all((a == 1 && b == 0) || (a == 0 && b == 1))) ? once : Tensor();
  }

  /// where(condition, a, b) with one costly function for both, or an undefined tensor.
  static Tensor eitherOf(const Tensor &condition, const Tensor &a, const Tensor &b) {
    if (is(a, Op::Log) && is(b, Op::Log1p))
      return log(where(condition, operand(a), 1 + operand(b)));
    if (rawNode(a)->op != rawNode(b)->op)
      return {};
    if (is(a, Op::Softplus) || is(a, Op::LogNdtr))
      return withOperands(a, {where(condition, operand(a), operand(b))});
    if (!is(a, Op::Mul) || core::literalOf(operand(a)) != -1 || !same(operand(a), operand(b)) ||
        is(operand(a, 1), Op::Mul))
      return {};
    const Tensor once = eitherOf(condition, operand(a, 1), operand(b, 1));
    return once.defined() ? -once : once;
  }

  static constexpr size_t mostCompared = 16;
  static constexpr int deepestAlternative = 64;

  Evidence &evidence_;
  std::vector<Tensor> conditions_;
  /// Holds each flag too, so that its address is not reused.
  std::unordered_map<const core::Node *, std::pair<Tensor, bool>> flags_;
};

class DataFolder : public FunctionEmitter {
public:
  DataFolder(mlir::MLIRContext *context, const Data &data)
      : FunctionEmitter(context), evidence_(data), fold_(evidence_) {}

  void output(const std::string &name, const Tensor &value) override {
    Emitter::output(name, fold(value));
  }
  void objective(const Tensor &value) override { Emitter::objective(fold(value)); }
  bool hasAssumed() const { return !evidence_.assumptions.empty(); }
  void finish() override {
    for (const Assumption &assumption : evidence_.assumptions)
      Emitter::assume(assumption);
  }

private:
  Tensor fold(const Tensor &x) { return normalise_(fold_(normalise_(x))); }

  Evidence evidence_;
  ConditionFolder fold_;
  Simplifier normalise_{{}};
};

bool isLongSelect(mlir::Operation *op) {
  auto type =
      llvm::isa<mlir::arith::SelectOp>(op) || op->getName().getStringRef() == "ppl.mul_or_zero"
          ? llvm::dyn_cast<mlir::RankedTensorType>(op->getResult(0).getType())
          : mlir::RankedTensorType();
  return type && (!type.hasStaticShape() || type.getNumElements() >= TermFinder::fewestRows);
}

/// Whether an op is the condition of a select, and one flag can turn it off.
bool mayBeGuard(mlir::Operation *op) {
  auto isFlag = [](mlir::Value x) {
    mlir::Operation *source = x.getDefiningOp();
    if (source && source->getName().getStringRef() == "ppl.broadcast")
      x = source->getOperand(0);
    auto type = llvm::dyn_cast<mlir::RankedTensorType>(x.getType());
    return type && type.hasStaticShape() && type.getNumElements() == 1;
  };
  return llvm::isa<mlir::arith::AndIOp>(op) && llvm::any_of(op->getOperands(), isFlag) &&
         llvm::any_of(op->getUsers(), llvm::IsaPred<mlir::arith::SelectOp>);
}

struct FoldDataPass : impl::FoldDataBase<FoldDataPass> {
  using Base::Base;

  void runOnOperation() override {
    auto fold = [&](mlir::Operation *model) {
      const bool isLong = holdsOp(model, isLongSelect);
      if (!isLong && !holdsOp(model, mayBeGuard))
        return;
      const Data all = withFiles(given, *files);
      DataFolder folder(&getContext(), all);
      interpret(model, folder);
      if (isLong || folder.hasAssumed())
        folder.moveInto(model);
    };
    if (mlir::failed(forEachModel(getOperation(), fold)))
      signalPassFailure();
  }

  Data given;
};

} // namespace

std::unique_ptr<mlir::Pass> createFoldData(Data data) {
  auto pass = std::make_unique<FoldDataPass>();
  pass->given = std::move(data);
  return pass;
}

} // namespace ppl::ir
