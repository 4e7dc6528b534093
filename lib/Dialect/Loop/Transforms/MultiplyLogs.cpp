//   for %i { store (%a - 2 * log %x), %sum[0] by add }
//     =>    %logs = local for log
//           for %i { store %x, %logs[0] by log;  store %a, %sum[0] by add }
//           store (-2 * load %logs[0]), %sum[0] by add

#include "Dialect/Loop/IR/Ops.h"
#include "Dialect/Loop/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

namespace ppl::loop {

#define GEN_PASS_DEF_MULTIPLYLOGS
#include "Dialect/Loop/Transforms/Passes.h.inc"

namespace {

namespace arith = mlir::arith;
namespace math = mlir::math;
using mlir::OpOperand;
using mlir::Value;

constexpr int64_t fewestTerms = 48;

/// The path by which a value reaches a sum, and the constant by which it is scaled on the way.
struct Summand {
  double scale = 1;
  /// The operands of selects that it passes through.
  llvm::SmallVector<OpOperand *> arms;
  StoreOp store;
  ForOp nest;
};

std::optional<double> finiteConstant(Value value) {
  llvm::APFloat number(0.0);
  if (mlir::matchPattern(value, mlir::m_ConstantFloat(&number)) && number.isFinite())
    return number.convertToDouble();
  return std::nullopt;
}

Value otherOperand(OpOperand &use) {
  return use.getOwner()->getOperand(1 - use.getOperandNumber());
}

/// The loop nest whose iterations all add to the store's element. Null if they are too few.
ForOp nestOf(StoreOp store) {
  Address address = Address::of(store);
  auto loop = llvm::dyn_cast<ForOp>(store->getParentOp());
  if (store.getCombine() != Combine::Add || !loop || loop.defines(address.buffer) ||
      address.strideAlong(loop) != 0)
    return {};
  ForOp nest = outermostRepeating(address, loop);
  auto terms = static_cast<double>(loop.getLength());
  while (loop != nest) {
    loop = llvm::cast<ForOp>(loop->getParentOp());
    terms *= static_cast<double>(loop.getLength());
  }
  // A sequential loop may read its running sum.
  auto readsInside = [&](mlir::Operation *user) {
    auto other = llvm::dyn_cast<StoreOp>(user);
    return nest->isAncestor(user) && !(other && other.getCombine() == Combine::Add);
  };
  return terms >= fewestTerms && llvm::none_of(address.buffer.getUsers(), readsInside) ? nest
                                                                                       : ForOp();
}

std::optional<Summand> follow(OpOperand &first) {
  Summand summand;
  for (OpOperand *use = &first;; use = &*use->getOwner()->use_begin()) {
    mlir::Operation *op = use->getOwner();
    if (op->getBlock() != first.get().getParentBlock())
      return std::nullopt;
    if ((summand.store = llvm::dyn_cast<StoreOp>(op))) {
      summand.nest = nestOf(summand.store);
      return summand.nest ? std::optional(summand) : std::nullopt;
    }
    std::optional<double> factor;
    if (llvm::isa<arith::AddFOp, arith::SelectOp>(op))
      factor = 1;
    else if (llvm::isa<arith::SubFOp>(op))
      factor = use->getOperandNumber() == 0 ? 1 : -1;
    else if (llvm::isa<arith::NegFOp>(op))
      factor = -1;
    else if (llvm::isa<arith::MulFOp>(op))
      factor = finiteConstant(otherOperand(*use));
    if (!factor || !op->hasOneUse() || !std::isnormal(summand.scale *= *factor))
      return std::nullopt;
    if (llvm::isa<arith::SelectOp>(op))
      summand.arms.push_back(use);
  }
}

Value real(mlir::ImplicitLocOpBuilder &builder, double number) {
  return arith::ConstantOp::create(builder, builder.getF64FloatAttr(number));
}

/// Replaces an operand on the way to a sum by zero, and removes the ops that this makes idle.
void drop(OpOperand &use) {
  mlir::Operation *op = use.getOwner();
  mlir::ImplicitLocOpBuilder builder(op->getLoc(), op);
  if (llvm::isa<arith::SelectOp>(op)) {
    if (finiteConstant(op->getOperand(3 - use.getOperandNumber())) != 0.0)
      return use.set(real(builder, 0));
    drop(*op->use_begin());
  } else if (llvm::isa<arith::MulFOp, arith::NegFOp>(op)) {
    drop(*op->use_begin());
  } else if (!llvm::isa<StoreOp>(op)) {
    Value rest = otherOperand(use);
    if (llvm::isa<arith::SubFOp>(op) && use.getOperandNumber() == 0)
      rest = arith::NegFOp::create(builder, rest);
    op->getResult(0).replaceAllUsesWith(rest);
  }
  op->erase();
}

/// Adds the logarithm of `factor` to the sum, wherever the summand counts.
void multiplyInto(Summand summand, Value factor, Combine logarithm) {
  mlir::Location location = summand.store.getLoc();
  mlir::ImplicitLocOpBuilder builder(location, summand.nest);
  Address logs{createLocal(builder, location, factor.getType(), 1, logarithm), 0, {}};
  builder.setInsertionPoint(summand.store);
  for (OpOperand *arm : summand.arms) {
    Value neutral = real(builder, logarithm == Combine::Log ? 1 : 0);
    bool ifTrue = arm->getOperandNumber() == 1;
    factor = arith::SelectOp::create(builder, arm->getOwner()->getOperand(0),
                                     ifTrue ? factor : neutral, ifTrue ? neutral : factor);
  }
  logs.store(builder, location, factor, logarithm);

  builder.setInsertionPointAfter(summand.nest);
  Value total = logs.load(builder, location);
  if (summand.scale != 1)
    total = arith::MulFOp::create(builder, real(builder, summand.scale), total);
  Address::of(summand.store).store(builder, location, total, Combine::Add);
}

bool isSoftplus(mlir::Operation *op) { return op->getName().getStringRef() == "ppl.softplus"; }

/// Whether a value is negated, as in log1p(-p). A product of 1 - p would keep leaving its range.
bool isNegated(Value value) {
  auto isNegative = [](Value factor) { return finiteConstant(factor).value_or(0) < 0; };
  auto product = value.getDefiningOp<arith::MulFOp>();
  return product ? llvm::any_of(product->getOperands(), isNegative)
                 : value.getDefiningOp<arith::NegFOp>() != nullptr;
}

void rewrite(mlir::Operation *op) {
  Value x = op->getOperand(0);
  if (op->use_empty() || (llvm::isa<math::Log1pOp>(op) && isNegated(x)) ||
      !llvm::all_of(op->getUses(), [](OpOperand &use) { return follow(use).has_value(); }))
    return;
  Value rest;
  if (isSoftplus(op)) {
    // max(x, 0) + log1p(exp(-|x|)), whose exp is also that of sigmoid(x).
    mlir::ImplicitLocOpBuilder builder(op->getLoc(), op);
    Value zero = real(builder, 0);
    Value isNegative = arith::CmpFOp::create(builder, arith::CmpFPredicate::OLT, x, zero);
    rest = arith::SelectOp::create(builder, isNegative, zero, x);
    x = math::ExpOp::create(builder,
                            arith::NegFOp::create(builder, math::AbsFOp::create(builder, x)));
  }
  // Dropping one use may move another, so each is followed anew.
  while (!op->use_empty()) {
    OpOperand &use = *op->use_begin();
    multiplyInto(*follow(use), x, llvm::isa<math::LogOp>(op) ? Combine::Log : Combine::Log1p);
    if (rest)
      use.set(rest);
    else
      drop(use);
  }
  op->erase();
}

struct MultiplyLogsPass : impl::MultiplyLogsBase<MultiplyLogsPass> {
  void runOnOperation() override {
    llvm::SmallVector<mlir::Operation *> logarithms;
    for (KernelOp kernel : getOperation().getOps<KernelOp>())
      kernel.walk([&](mlir::Operation *op) {
        if (llvm::isa<math::LogOp, math::Log1pOp>(op) || isSoftplus(op))
          logarithms.push_back(op);
      });
    llvm::for_each(logarithms, rewrite);
  }
};

} // namespace
} // namespace ppl::loop
