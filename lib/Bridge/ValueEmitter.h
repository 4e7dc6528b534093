#pragma once

#include "Dialect/PPL/IR/Conversions.h"
#include "Dialect/PPL/IR/Statements.h"
#include "Tensor/Graph/Recording.h"
#include "ppl/Distributions/Description.h"

#include <map>
#include <unordered_map>

namespace ppl::ir {

/// Turns tensors, distributions and plates into SSA values at the end of a block, each once. While
/// the bodies of scans are open, each goes into the outermost block that has its operands.
class ValueEmitter {
public:
  /// Sizes as the ops take them: an operand for each number that is Size::unknown.
  struct Sizes {
    llvm::SmallVector<int64_t> numbers;
    llvm::SmallVector<mlir::Value> operands;
  };

  ValueEmitter(mlir::MLIRContext *context, mlir::Block *block, const core::Recording *recording);

  ValueEmitter(const ValueEmitter &) = delete;
  ValueEmitter &operator=(const ValueEmitter &) = delete;
  ~ValueEmitter();

  /// Starts the body of a loop, with an argument for each placeholder, and hands over the last one.
  void openBlock(std::span<const Tensor> placeholders);
  std::unique_ptr<mlir::Block> closeBlock();
  /// Moves an op that has just been made out of the loops that it does not depend on.
  void hoist(mlir::Operation *op);

  mlir::OpBuilder &builder() { return builder_; }
  /// The given location or, if that is unknown, the user's line that is being served.
  mlir::Location locate(Location location = {});
  mlir::RankedTensorType typeOf(const Tensor &tensor);

  void bind(const Tensor &tensor, mlir::Value value);
  void declareData(const Tensor &leaf, bool hasRank);

  /// Null for an undefined tensor.
  mlir::Value emit(const Tensor &tensor);
  llvm::SmallVector<mlir::Value> emit(std::span<const Tensor> tensors);
  mlir::Value emit(const Distribution &distribution);
  mlir::Value emit(const Constraint &constraint);
  mlir::Value emit(const Transform &transform);
  llvm::SmallVector<mlir::Value> emit(std::span<const PlateFrame> plates);
  Sizes emit(const Shape &shape);

private:
  class PrimitiveWriter;

  mlir::Value hoisted(mlir::Value value);
  mlir::Value emitLeaf(const Tensor &leaf);
  mlir::Value emitData(const core::Node &entry, DType dtype);
  /// In PrimitiveOps.cpp. The value of a tuple is the first result of its op.
  mlir::Value emitPrimitive(const Tensor &tensor);
  mlir::Value emitBroadcast(const Tensor &tensor, const Shape &shape, mlir::Location location);
  template <class CallOp>
  mlir::Value emitCall(const Description &description, mlir::Type type);

  mlir::OpBuilder builder_;
  const core::Recording *recording_;
  /// Outermost first. All but the first are owned.
  llvm::SmallVector<mlir::Block *> blocks_;
  llvm::DenseMap<const core::Node *, mlir::Value> values_;
  /// Their tensors, so that no address is reused.
  std::vector<Tensor> held_;
  llvm::DenseMap<mlir::Attribute, mlir::Value> constants_;
  std::map<std::string, Tensor> entries_;
  /// Data, by key and type; plates and constructor calls, by attributes and operands.
  llvm::DenseMap<std::pair<mlir::Attribute, mlir::Type>, mlir::Value> data_;
  std::map<std::vector<const void *>, mlir::Value> pure_;
};

} // namespace ppl::ir
