#include "Dialect/PPL/IR/Syntax.h"

#include "Dialect/PPL/IR/Ops.h"

#include "mlir/IR/Builders.h"

#include <fmt/core.h>

#include <cmath>
#include <limits>

using namespace mlir;

namespace ppl::ir {

LogicalResult verifyVersion(int64_t version, function_ref<InFlightDiagnostic()> emitError) {
  if (version < 1)
    return emitError() << "is of format version " << version << ", but versions count from 1";
  if (version > ModelOp::currentVersion)
    return emitError() << "is of format version " << version
                       << ", but this release of pplc reads versions up to "
                       << ModelOp::currentVersion << "; upgrade pplc";
  return success();
}

ParseResult parseVersion(OpAsmParser &parser, IntegerAttr &version) {
  int64_t number = 1;
  SMLoc position = parser.getCurrentLocation();
  if (succeeded(parser.parseOptionalKeyword("version")) && parser.parseInteger(number))
    return failure();
  if (failed(verifyVersion(number, [&] { return parser.emitError(position); })))
    return failure();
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

static ParseResult parseSize(OpAsmParser &parser, UnresolvedOperands &operands, int64_t &number) {
  number = ShapedType::kDynamic;
  if (OptionalParseResult operand = parseOptionalOperand(parser, operands); operand.has_value())
    return *operand;
  SMLoc position = parser.getCurrentLocation();
  OptionalParseResult integer = parser.parseOptionalInteger(number);
  if (!integer.has_value())
    return parser.emitError(position, "needs a size here: a whole number, or a tensor<i64> value");
  if (failed(*integer))
    return failure();
  if (number < 0)
    return parser.emitError(position) << "cannot have the negative size or position " << number;
  return success();
}

ParseResult parseSizes(OpAsmParser &parser, UnresolvedOperands &operands,
                       DenseI64ArrayAttr &numbers) {
  SmallVector<int64_t> list;
  ParseResult result = parser.parseCommaSeparatedList(
      [&] { return parseSize(parser, operands, list.emplace_back()); });
  numbers = parser.getBuilder().getDenseI64ArrayAttr(list);
  return result;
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

ParseResult parseRange(OpAsmParser &parser, UnresolvedOperands &operands,
                       DenseI64ArrayAttr &numbers) {
  int64_t start = 0;
  int64_t length = 0;
  if (parser.parseKeyword("from") || parseSize(parser, operands, start) ||
      parser.parseKeyword("length") || parseSize(parser, operands, length))
    return failure();
  numbers = parser.getBuilder().getDenseI64ArrayAttr({start, length});
  return success();
}

void printRange(OpAsmPrinter &printer, Operation *op, ValueRange operands,
                ArrayRef<int64_t> numbers) {
  printer << "from ";
  printSizes(printer, op, operands, numbers.take_front());
  printer << " length ";
  printSizes(printer, op, operands.drop_front(ShapedType::isDynamic(numbers[0])),
             numbers.drop_front());
}

/// Unlike MLIR's own numbers, these include `inf`, and a large integer does not wrap round.
static ParseResult parseLiteral(OpAsmParser &parser, Attribute &literal) {
  SMLoc position = parser.getCurrentLocation();
  bool negative = succeeded(parser.parseOptionalMinus());
  if (succeeded(parser.parseOptionalKeyword("inf")))
    literal = parser.getBuilder().getF64FloatAttr(std::numeric_limits<double>::infinity());
  else if (parser.parseAttribute(literal))
    return failure();

  auto real = dyn_cast<FloatAttr>(literal);
  auto integer = dyn_cast<IntegerAttr>(literal);
  if (integer && integer.getType().isSignlessInteger(64)) {
    if (StringRef exponent; succeeded(parser.parseOptionalKeyword(&exponent)))
      return parser.emitError(position, "needs a point in a number with an exponent, as in 1.0e3");
    if (integer.getInt() < 0)
      return parser.emitError(position, "has an integer that is too large; write it with a point");
    literal =
        parser.getBuilder().getI64IntegerAttr(negative ? -integer.getInt() : integer.getInt());
  } else if (real && negative) {
    literal = FloatAttr::get(real.getType(), -real.getValue());
  } else if (negative) {
    return parser.emitError(position, "needs a number after the minus sign");
  }
  return success();
}

static ParseResult parseArgument(OpAsmParser &parser, Attribute &literal,
                                 UnresolvedOperands &operands, SmallVectorImpl<Type> &types) {
  Builder &builder = parser.getBuilder();
  if (OptionalParseResult operand = parseOptionalOperand(parser, operands); operand.has_value()) {
    literal = builder.getUnitAttr();
    if (failed(*operand))
      return failure();
    if (failed(parser.parseOptionalColon()))
      return parser.emitError(operands.back().location)
             << "needs the type of the value, as in " << operands.back().name << " : tensor<f64>";
    return parser.parseType(types.emplace_back());
  }
  if (failed(parser.parseOptionalLSquare()))
    return parseLiteral(parser, literal);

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
    std::string name;
    SMLoc position = parser.getCurrentLocation();
    if (failed(parser.parseOptionalKeywordOrString(&name)) || failed(parser.parseOptionalEqual()))
      return ParseResult(parser.emitError(position, "takes arguments by name, as in loc = 0.0"));
    nameList.push_back(parser.getBuilder().getStringAttr(name));
    return parseArgument(parser, literalList.emplace_back(), operands, types);
  });
  if (failed(result))
    return failure();
  names = parser.getBuilder().getArrayAttr(nameList);
  literals = parser.getBuilder().getArrayAttr(literalList);
  return success();
}

/// The shortest text that reads back as the same number, with the point that MLIR needs.
static std::string spell(double number) {
  std::string text = fmt::format("{}", number);
  if (std::isfinite(number) && text.find('.') == std::string::npos)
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
    } else if (!real.getValue().isNaN()) {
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
