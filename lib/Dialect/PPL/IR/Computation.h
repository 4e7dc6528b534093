#pragma once

#include "Dialect/PPL/IR/Conversions.h"
#include "Dialect/PPL/IR/Ops.h"
#include "Dialect/PPL/IR/Statements.h"
#include "ppl/Distributions/Distribution.h"
#include "ppl/Distributions/Transform.h"

#include <deque>
#include <variant>

namespace ppl::ir {

/// The half of the interpreter that holds what each value means, and runs the ops that only compute
/// a tensor.
class Computation {
protected:
  using Meaning = std::variant<Tensor, Distribution, Constraint, Transform, PlateFrame>;

  Computation(ModelVisitor &visitor, size_t ops) : visitor_(visitor) { positions_.reserve(ops); }

  [[noreturn]] static void reject(const std::string &cause);
  /// The end of a loop's body, which must take and yield this many values.
  static YieldOp yieldOf(mlir::Block &body, size_t arguments, size_t carries, size_t outputs);

  ModelVisitor &visitor() const { return visitor_; }

  template <class T>
  const T &get(mlir::Value value) const {
    return std::get<T>(meaningOf(value));
  }
  void set(mlir::Value value, Meaning meaning);
  /// Undefined for an operand that was left out.
  Tensor tensor(mlir::Value value) const { return value ? get<Tensor>(value) : Tensor(); }
  std::vector<Tensor> tensors(mlir::ValueRange values) const;

  /// Numbers, in which each dynamic one stands for the next of `operands`.
  Shape sizes(llvm::ArrayRef<int64_t> numbers, mlir::ValueRange operands);
  template <class OpType>
  Shape resultShape(OpType op) {
    return checkedSizes(op.getType().getShape(), op.getSizes());
  }

  /// Sets a value to a tensor, which must have the type that it declares.
  void define(mlir::Value value, const Tensor &result);
  /// Runs an op that is no statement.
  void defineComputed(mlir::Operation *op);

private:
  const Meaning &meaningOf(mlir::Value value) const;
  Shape checkedSizes(llvm::ArrayRef<int64_t> numbers, mlir::ValueRange operands);
  Tensor compute(mlir::Operation *op);
  Tensor kernel(KernelOp op) const;
  /// Runs a region on placeholders, and returns what it yields.
  std::vector<Tensor> runRegion(mlir::Operation *op, std::span<const Tensor> placeholders,
                                size_t carries, size_t outputs);
  std::vector<Tensor> recurrence(RecurrenceOp op);
  std::vector<Tensor> whileLoop(WhileOp op);
  Tensor withGradient(WithGradientOp op);
  Tensor assemble(AssembleOp op);
  Tensor elementwise(mlir::Operation *op) const;

  ModelVisitor &visitor_;
  /// In order, so that a long model is also freed in order, which is several times as fast.
  std::deque<Meaning> meanings_;
  llvm::DenseMap<mlir::Value, size_t> positions_;
};

} // namespace ppl::ir
