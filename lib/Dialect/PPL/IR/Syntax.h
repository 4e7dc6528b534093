#pragma once

// The custom parts of the ops' assembly formats.

#include "mlir/IR/OpImplementation.h"

namespace ppl::ir {

using UnresolvedOperands = llvm::SmallVectorImpl<mlir::OpAsmParser::UnresolvedOperand>;

/// Fails, with the error that `emitError` begins, unless this release reads that format version.
mlir::LogicalResult verifyVersion(int64_t version,
                                  llvm::function_ref<mlir::InFlightDiagnostic()> emitError);

/// `version 1`, which may be left out. A later version is refused before its ops are parsed.
mlir::ParseResult parseVersion(mlir::OpAsmParser &parser, mlir::IntegerAttr &version);
void printVersion(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::IntegerAttr version);

/// A region of one block, which may be empty.
mlir::ParseResult parseBody(mlir::OpAsmParser &parser, mlir::Region &region);
void printBody(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::Region &region);

/// A string without its quotes.
mlir::ParseResult parseKeyword(mlir::OpAsmParser &parser, mlir::StringAttr &keyword);
void printKeyword(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::StringAttr keyword);

/// `3, %n`: numbers, with ShapedType::kDynamic for each operand.
mlir::ParseResult parseSizes(mlir::OpAsmParser &parser, UnresolvedOperands &operands,
                             mlir::DenseI64ArrayAttr &numbers);
void printSizes(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::ValueRange operands,
                llvm::ArrayRef<int64_t> numbers);

/// `from 1 length %n`, kept as two sizes.
mlir::ParseResult parseRange(mlir::OpAsmParser &parser, UnresolvedOperands &operands,
                             mlir::DenseI64ArrayAttr &numbers);
void printRange(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::ValueRange operands,
                llvm::ArrayRef<int64_t> numbers);

/// `(loc = 0.0, scale = %s : tensor<f64>, shape = [3, %n])`
mlir::ParseResult parseArguments(mlir::OpAsmParser &parser, mlir::ArrayAttr &names,
                                 mlir::ArrayAttr &literals, UnresolvedOperands &operands,
                                 llvm::SmallVectorImpl<mlir::Type> &types);
void printArguments(mlir::OpAsmPrinter &printer, mlir::Operation *op, mlir::ArrayAttr names,
                    mlir::ArrayAttr literals, mlir::OperandRange operands, mlir::TypeRange);
mlir::LogicalResult verifyArguments(mlir::Operation *op, mlir::ArrayAttr names,
                                    mlir::ArrayAttr literals);

/// `%t < %n carrying(%carry = %init : tensor<f64>) { ... }`
mlir::ParseResult parseScanBody(mlir::OpAsmParser &parser, UnresolvedOperands &length,
                                mlir::DenseI64ArrayAttr &number, UnresolvedOperands &inits,
                                llvm::SmallVectorImpl<mlir::Type> &types, mlir::Region &region);
void printScanBody(mlir::OpAsmPrinter &printer, mlir::Operation *op, mlir::ValueRange length,
                   llvm::ArrayRef<int64_t> number, mlir::ValueRange inits, mlir::TypeRange,
                   mlir::Region &region);

/// `(%carry = %init : tensor<f64>, %x = %xs : tensor<9xf64>) { ... }` or, with several carries,
/// `(carries...) over (inputs...) { ... }`
mlir::ParseResult parseRecurrenceBody(mlir::OpAsmParser &parser, UnresolvedOperands &operands,
                                      llvm::SmallVectorImpl<mlir::Type> &types,
                                      mlir::Region &region);
void printRecurrenceBody(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::ValueRange operands,
                         mlir::TypeRange, mlir::Region &region);

/// `(%more = %true : tensor<i1>, %x = %init : tensor<f64>) { ... }`
mlir::ParseResult parseWhileBody(mlir::OpAsmParser &parser, UnresolvedOperands &operands,
                                 llvm::SmallVectorImpl<mlir::Type> &types, mlir::Region &region);
void printWhileBody(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::ValueRange operands,
                    mlir::TypeRange, mlir::Region &region);

/// `%g by (%y = %value : tensor<f64>, %x = %argument : tensor<f64>) { ... }`. The arguments of the
/// block are %y, %g and %x.
mlir::ParseResult parseGradientBody(mlir::OpAsmParser &parser, UnresolvedOperands &operands,
                                    llvm::SmallVectorImpl<mlir::Type> &types, mlir::Region &region);
void printGradientBody(mlir::OpAsmPrinter &printer, mlir::Operation *, mlir::ValueRange operands,
                       mlir::TypeRange, mlir::Region &region);

} // namespace ppl::ir
