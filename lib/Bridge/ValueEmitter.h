#pragma once

#include "Dialect/PPL/IR/Conversions.h"
#include "Dialect/PPL/IR/Statements.h"
#include "Tensor/Recording.h"
#include "ppl/Distributions/Description.h"

#include <map>
#include <unordered_map>

namespace ppl::ir {

/// Turns tensors, distributions and plates into SSA values at the end of a block, each once.
class ValueEmitter {
public:
  /// Sizes as the ops take them: an operand for each number that is Size::unknown.
  struct Sizes {
    llvm::SmallVector<int64_t> numbers;
    llvm::SmallVector<mlir::Value> operands;
  };

  ValueEmitter(mlir::MLIRContext *context, mlir::Block *block, const core::Recording *recording);

  mlir::OpBuilder &builder() { return builder_; }
  /// The given location or, if that is unknown, the user's line that is being served.
  mlir::Location locate(Location location = {});
  mlir::RankedTensorType typeOf(const Tensor &tensor);

  void bind(const Tensor &tensor, mlir::Value value);
  void declareData(const Tensor &leaf);

  /// Null for an undefined tensor.
  mlir::Value emit(const Tensor &tensor);
  llvm::SmallVector<mlir::Value> emit(std::span<const Tensor> tensors);
  mlir::Value emit(const Distribution &distribution);
  mlir::Value emit(const Constraint &constraint);
  mlir::Value emit(const Transform &transform);
  llvm::SmallVector<mlir::Value> emit(std::span<const PlateFrame> plates);
  Sizes emit(const Shape &shape);

private:
  mlir::Value emitLeaf(const Tensor &leaf);
  mlir::Value emitData(const core::Node &entry, DType dtype);
  mlir::Value emitPrimitive(const Tensor &tensor);
  mlir::Value emitBroadcast(const Tensor &tensor, const Shape &shape, mlir::Location location);
  template <class CallOp>
  mlir::Value emitCall(const Description &description, mlir::Type type);

  mlir::OpBuilder builder_;
  const core::Recording *recording_;
  /// Holds each tensor too, so that its address is not reused.
  std::unordered_map<const core::Node *, std::pair<Tensor, mlir::Value>> values_;
  llvm::DenseMap<mlir::Attribute, mlir::Value> constants_;
  std::map<std::string, Tensor> entries_;
  /// Data, by key and type; plates and constructor calls, by attributes and operands.
  llvm::DenseMap<std::pair<mlir::Attribute, mlir::Type>, mlir::Value> data_;
  std::map<std::vector<const void *>, mlir::Value> pure_;
};

} // namespace ppl::ir
