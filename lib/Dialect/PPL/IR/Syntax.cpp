#include "Dialect/PPL/IR/Syntax.h"

#include "Dialect/PPL/IR/Ops.h"

#include "mlir/IR/Builders.h"

#include <fmt/core.h>

#include <cmath>

using namespace mlir;

namespace ppl::ir {

ParseResult parseVersion(OpAsmParser &parser, IntegerAttr &version) {
  int64_t number = 1;
  SMLoc position = parser.getCurrentLocation();
  if (succeeded(parser.parseOptionalKeyword("version")) && parser.parseInteger(number))
    return failure();
  if (number < 1 || number > ModelOp::currentVersion)
    return parser.emitError(position)
           << "is of format version " << number
           << ", but this release of pplc reads versions up to " << ModelOp::currentVersion;
  version = parser.getBuilder().getI64IntegerAttr(number);
  return success();
}

void printVersion(OpAsmPrinter &printer, Operation *, IntegerAttr version) {
  printer << "version " << version.getInt();
}

ParseResult parseBody(OpAsmParser &parser, Region &region) {
  if (parser.parseRegion(region))
    return failure();
  if (region.empty())
    region.emplaceBlock();
  return success();
}

void printBody(OpAsmPrinter &printer, Operation *, Region &region) { printer.printRegion(region); }

ParseResult parseKeyword(OpAsmParser &parser, StringAttr &keyword) {
  std::string text;
  if (parser.parseKeywordOrString(&text))
    return failure();
  keyword = parser.getBuilder().getStringAttr(text);
  return success();
}

void printKeyword(OpAsmPrinter &printer, Operation *, StringAttr keyword) {
  printer.printKeywordOrString(keyword);
}

/// Appends an operand to `operands` if one comes next.
static OptionalParseResult parseOptionalOperand(OpAsmParser &parser, UnresolvedOperands &operands) {
  OpAsmParser::UnresolvedOperand operand;
  OptionalParseResult result = parser.parseOptionalOperand(operand);
  if (result.has_value())
    operands.push_back(operand);
  return result;
}

static ParseResult parseSizeList(OpAsmParser &parser, AsmParser::Delimiter delimiter,
                                 UnresolvedOperands &operands, DenseI64ArrayAttr &numbers) {
  SmallVector<int64_t> list;
  ParseResult result = parser.parseCommaSeparatedList(delimiter, [&] {
    list.push_back(ShapedType::kDynamic);
    OptionalParseResult operand = parseOptionalOperand(parser, operands);
    return operand.has_value() ? *operand : parser.parseInteger(list.back());
  });
  numbers = parser.getBuilder().getDenseI64ArrayAttr(list);
  return result;
}

ParseResult parseSizes(OpAsmParser &parser, UnresolvedOperands &operands,
                       DenseI64ArrayAttr &numbers) {
  return parseSizeList(parser, AsmParser::Delimiter::None, operands, numbers);
}

void printSizes(OpAsmPrinter &printer, Operation *, ValueRange operands,
                ArrayRef<int64_t> numbers) {
  auto next = operands.begin();
  llvm::interleaveComma(numbers, printer, [&](int64_t number) {
    if (ShapedType::isDynamic(number))
      printer << *next++;
    else
      printer << number;
  });
}

static ParseResult parseArgument(OpAsmParser &parser, Attribute &literal,
                                 UnresolvedOperands &operands, SmallVectorImpl<Type> &types) {
  Builder &builder = parser.getBuilder();
  if (OptionalParseResult operand = parseOptionalOperand(parser, operands); operand.has_value()) {
    literal = builder.getUnitAttr();
    return failure(failed(*operand) || parser.parseColonType(types.emplace_back()));
  }
  if (failed(parser.parseOptionalLSquare()))
    return parser.parseAttribute(literal);

  DenseI64ArrayAttr shape = builder.getDenseI64ArrayAttr({});
  if (failed(parser.parseOptionalRSquare()) &&
      (parseSizes(parser, operands, shape) || parser.parseRSquare()))
    return failure();
  types.resize(operands.size(), RankedTensorType::get({}, builder.getI64Type()));
  literal = shape;
  return success();
}

ParseResult parseArguments(OpAsmParser &parser, ArrayAttr &names, ArrayAttr &literals,
                           UnresolvedOperands &operands, SmallVectorImpl<Type> &types) {
  SmallVector<Attribute> nameList;
  SmallVector<Attribute> literalList;
  ParseResult result = parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, [&] {
    StringAttr name;
    if (parseKeyword(parser, name) || parser.parseEqual())
      return ParseResult(failure());
    nameList.push_back(name);
    return parseArgument(parser, literalList.emplace_back(), operands, types);
  });
  if (failed(result))
    return failure();
  names = parser.getBuilder().getArrayAttr(nameList);
  literals = parser.getBuilder().getArrayAttr(literalList);
  return success();
}

/// The shortest text that reads back as the same finite number, with the point that MLIR needs.
static std::string spell(double number) {
  std::string text = fmt::format("{}", number);
  if (text.find('.') == std::string::npos)
    text.insert(std::min(text.find('e'), text.size()), ".0");
  return text;
}

static size_t countOperands(Attribute literal) {
  if (auto shape = dyn_cast<DenseI64ArrayAttr>(literal))
    return llvm::count(shape.asArrayRef(), ShapedType::kDynamic);
  return isa<UnitAttr>(literal);
}

void printArguments(OpAsmPrinter &printer, Operation *op, ArrayAttr names, ArrayAttr literals,
                    OperandRange operands, TypeRange) {
  printer << '(';
  llvm::interleaveComma(llvm::zip(names, literals), printer, [&](auto argument) {
    auto [name, literal] = argument;
    printKeyword(printer, op, cast<StringAttr>(name));
    printer << " = ";
    auto real = dyn_cast<FloatAttr>(literal);
    if (isa<UnitAttr>(literal)) {
      printer << operands.front() << " : " << operands.front().getType();
    } else if (auto shape = dyn_cast<DenseI64ArrayAttr>(literal)) {
      printer << '[';
      printSizes(printer, op, operands, shape);
      printer << ']';
    } else if (!real) {
      printer.printAttributeWithoutType(literal);
    } else if (std::isfinite(real.getValueAsDouble())) {
      printer << spell(real.getValueAsDouble());
    } else {
      printer << real;
    }
    operands = operands.drop_front(countOperands(literal));
  });
  printer << ')';
}

LogicalResult verifyArguments(Operation *op, ArrayAttr names, ArrayAttr literals) {
  size_t operands = 0;
  for (Attribute literal : literals) {
    auto number = dyn_cast<TypedAttr>(literal);
    bool isNumber = isa<FloatAttr, IntegerAttr>(literal) &&
                    (number.getType().isF64() || number.getType().isSignlessInteger(64) ||
                     number.getType().isSignlessInteger(1));
    if (!isNumber && !isa<UnitAttr, DenseI64ArrayAttr>(literal))
      return op->emitOpError("takes numbers, shapes and SSA values as arguments, not ") << literal;
    operands += countOperands(literal);
  }
  if (names.size() != literals.size() || operands != op->getNumOperands())
    return op->emitOpError("needs one name for each argument, and one argument for each operand");
  return success();
}

} // namespace ppl::ir
