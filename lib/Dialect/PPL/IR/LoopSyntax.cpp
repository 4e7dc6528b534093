// The bodies of loops, whose arguments are declared where their values are given.

#include "Dialect/PPL/IR/Ops.h"
#include "Dialect/PPL/IR/Syntax.h"

#include "mlir/IR/Builders.h"

using namespace mlir;

namespace ppl::ir {

/// `(%inner = %outer : type, ...)`
static ParseResult parseBindings(OpAsmParser &parser, SmallVectorImpl<OpAsmParser::Argument> &inner,
                                 UnresolvedOperands &outer, SmallVectorImpl<Type> &types) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, [&] {
    return failure(parser.parseArgument(inner.emplace_back()) || parser.parseEqual() ||
                   parser.parseOperand(outer.emplace_back()) ||
                   parser.parseColonType(inner.back().type) ||
                   !types.emplace_back(inner.back().type));
  });
}

static void printBindings(OpAsmPrinter &printer, ValueRange inner, ValueRange outer) {
  printer << '(';
  llvm::interleaveComma(llvm::zip(inner, outer), printer, [&](auto binding) {
    auto [argument, value] = binding;
    printer << argument << " = " << value << " : " << value.getType();
  });
  printer << ") ";
}

ParseResult parseScanBody(OpAsmParser &parser, UnresolvedOperands &length,
                          DenseI64ArrayAttr &number, UnresolvedOperands &inits,
                          SmallVectorImpl<Type> &types, Region &region) {
  SmallVector<OpAsmParser::Argument> arguments(1);
  arguments[0].type = RankedTensorType::get({}, parser.getBuilder().getI64Type());
  if (parser.parseArgument(arguments[0]) || parser.parseLess() ||
      parseSizes(parser, length, number))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("carrying")) &&
      parseBindings(parser, arguments, inits, types))
    return failure();
  return parser.parseRegion(region, arguments);
}

void printScanBody(OpAsmPrinter &printer, Operation *op, ValueRange length,
                   ArrayRef<int64_t> number, ValueRange inits, TypeRange, Region &region) {
  printer << region.getArgument(0) << " < ";
  printSizes(printer, op, length, number);
  printer << ' ';
  if (!inits.empty()) {
    printer << "carrying";
    printBindings(printer, region.getArguments().drop_front(), inits);
  }
  printer.printRegion(region, /*printEntryBlockArgs=*/false);
}

ParseResult parseRecurrenceBody(OpAsmParser &parser, UnresolvedOperands &operands,
                                SmallVectorImpl<Type> &types, Region &region) {
  SmallVector<OpAsmParser::Argument> arguments;
  if (parseBindings(parser, arguments, operands, types))
    return failure();
  // The yield tells how many of these are carries, but comes at the end. So the arguments that
  // have no axis of steps are marked off by `over`, unless there is just one.
  size_t carries = 1;
  if (succeeded(parser.parseOptionalKeyword("over"))) {
    carries = arguments.size();
    if (parseBindings(parser, arguments, operands, types))
      return failure();
  }
  for (size_t i = carries; i < arguments.size(); ++i)
    if (auto type = dyn_cast<RankedTensorType>(arguments[i].type); type && type.getRank() > 0)
      arguments[i].type = type.clone(type.getShape().drop_front());
  return parser.parseRegion(region, arguments, /*enableNameShadowing=*/true);
}

void printRecurrenceBody(OpAsmPrinter &printer, Operation *, ValueRange operands, TypeRange,
                         Region &region) {
  size_t carries = cast<YieldOp>(region.front().back()).getNext().size();
  if (carries == 1) {
    carries = 0;
  } else {
    printBindings(printer, region.getArguments(), operands.take_front(carries));
    printer << "over ";
  }
  printBindings(printer, region.getArguments().drop_front(carries), operands.drop_front(carries));
  printer.printRegion(region, /*printEntryBlockArgs=*/false);
}

ParseResult parseWhileBody(OpAsmParser &parser, UnresolvedOperands &operands,
                           SmallVectorImpl<Type> &types, Region &region) {
  SmallVector<OpAsmParser::Argument> arguments;
  return failure(parseBindings(parser, arguments, operands, types) ||
                 parser.parseRegion(region, arguments));
}

void printWhileBody(OpAsmPrinter &printer, Operation *, ValueRange operands, TypeRange,
                    Region &region) {
  printBindings(printer, region.getArguments(), operands);
  printer.printRegion(region, /*printEntryBlockArgs=*/false);
}

ParseResult parseGradientBody(OpAsmParser &parser, UnresolvedOperands &operands,
                              SmallVectorImpl<Type> &types, Region &region) {
  OpAsmParser::Argument gradient;
  SmallVector<OpAsmParser::Argument> arguments;
  if (parser.parseArgument(gradient) || parser.parseKeyword("by") ||
      parseBindings(parser, arguments, operands, types))
    return failure();
  if (arguments.empty())
    return parser.emitError(parser.getNameLoc(), "needs a value");
  gradient.type = types.front();
  arguments.insert(arguments.begin() + 1, gradient);
  return parser.parseRegion(region, arguments);
}

void printGradientBody(OpAsmPrinter &printer, Operation *, ValueRange operands, TypeRange,
                       Region &region) {
  SmallVector<Value> bound(region.getArguments());
  printer << bound[1] << " by ";
  bound.erase(bound.begin() + 1);
  printBindings(printer, bound, operands);
  printer.printRegion(region, /*printEntryBlockArgs=*/false);
}

} // namespace ppl::ir
