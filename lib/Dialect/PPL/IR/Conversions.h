#pragma once

// Types, constants, locations and errors, between tensors and MLIR.

#include "Tensor/Graph/Op.h"
#include "ppl/Tensor/Tensor.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"

namespace ppl::ir {

/// The generated code has a `detail` of its own.
namespace core = ::ppl::detail;

mlir::Type toType(mlir::MLIRContext *context, DType dtype);
/// Symbolic sizes are dynamic.
mlir::RankedTensorType toType(mlir::MLIRContext *context, DType dtype, const Shape &shape);
/// Of a tensor type or a scalar type. Throws for any element type but f64, i64 and i1.
DType dtypeOf(mlir::Type type);
/// With Size::unknown for each dynamic size.
std::vector<int64_t> sizesOf(mlir::RankedTensorType type);

/// The tensor must have a value.
mlir::DenseElementsAttr toAttribute(mlir::MLIRContext *context, const Tensor &tensor);
Tensor toTensor(mlir::Attribute elements);

mlir::Location toLocation(mlir::MLIRContext *context, Location location);
Location fromLocation(mlir::Location location);

/// Runs `body`, and turns what it throws into a diagnostic, at `op` unless the error has a
/// location. No exception may unwind through MLIR, so every verifier and pass that uses tensors
/// goes through here.
mlir::LogicalResult reportErrors(mlir::Operation *op, llvm::function_ref<void()> body);

mlir::Value createConstant(mlir::OpBuilder &builder, mlir::Location location,
                           mlir::TypedAttr value);

/// The op for an elementwise primitive, on operands that are all scalars or all of one shape.
mlir::Value createElementwise(mlir::OpBuilder &builder, mlir::Location location, core::Op op,
                              std::span<const int64_t> attributes, mlir::ValueRange operands);

/// The elementwise primitive that an op is, if it is one and nothing more, and its attributes.
std::optional<core::Op> primitiveOf(mlir::Operation *op);
std::vector<int64_t> attributesOf(mlir::Operation *op);
/// What an elementwise op of arith, math or ppl computes. Undefined if `op` is not one of those.
Tensor interpretElementwise(mlir::Operation *op, std::span<const Tensor> operands);

} // namespace ppl::ir
