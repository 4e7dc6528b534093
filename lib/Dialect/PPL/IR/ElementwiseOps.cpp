// Which op stands for each elementwise primitive, in both directions.

#include "Dialect/PPL/IR/Conversions.h"
#include "Dialect/PPL/IR/Ops.h"
#include "Tensor/Graph/Node.h"
#include "Tensor/Graph/Primitive.h"
#include "ppl/Tensor/Operations.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"
#include "llvm/ADT/StringMap.h"

#include <numbers>

namespace arith = mlir::arith;

namespace ppl::ir {

using core::Op;

namespace {

/// An op that is a primitive and nothing more.
struct Plain {
  const Op &op;
  DType dtype;
  llvm::StringLiteral name;
};

constexpr Plain plainOps[] = {
    {Op::Add, DType::Real, "arith.addf"},
    {Op::Sub, DType::Real, "arith.subf"},
    {Op::Mul, DType::Real, "arith.mulf"},
    {Op::Add, DType::Int, "arith.addi"},
    {Op::Sub, DType::Int, "arith.subi"},
    {Op::Mul, DType::Int, "arith.muli"},
    {Op::And, DType::Bool, "arith.andi"},
    {Op::Or, DType::Bool, "arith.ori"},
    {Op::Xor, DType::Bool, "arith.xori"},
    {Op::Detach, DType::Real, "ppl.detach"},
    {Op::Neg, DType::Real, "arith.negf"},
    {Op::Div, DType::Real, "arith.divf"},
    {Op::MulOrZero, DType::Real, "ppl.mul_or_zero"},
    {Op::Pow, DType::Real, "math.powf"},
    {Op::Abs, DType::Real, "math.absf"},
    {Op::Floor, DType::Real, "math.floor"},
    {Op::Sqrt, DType::Real, "math.sqrt"},
    {Op::Exp, DType::Real, "math.exp"},
    {Op::Expm1, DType::Real, "math.expm1"},
    {Op::Log, DType::Real, "math.log"},
    {Op::Log1p, DType::Real, "math.log1p"},
    {Op::Sigmoid, DType::Real, "ppl.sigmoid"},
    {Op::Softplus, DType::Real, "ppl.softplus"},
    {Op::Tanh, DType::Real, "math.tanh"},
    {Op::Sin, DType::Real, "math.sin"},
    {Op::Cos, DType::Real, "math.cos"},
    {Op::Erf, DType::Real, "math.erf"},
    {Op::Erfc, DType::Real, "math.erfc"},
    {Op::LogNdtr, DType::Real, "ppl.log_ndtr"},
    {Op::LogNdtrSlope, DType::Real, "ppl.log_ndtr_slope"},
    {Op::Lgamma, DType::Real, "ppl.lgamma"},
    {Op::Digamma, DType::Real, "ppl.digamma"},
    {Op::Polygamma, DType::Real, "ppl.polygamma"},
};

/// Whether a `ppl.function` can stand for a primitive.
bool isNamedFunction(Op op) { return op->ofNumbers && op->attributes == 0; }

using Operands = std::span<const Tensor>;

/// A signed i1 is 0 or -1.
Tensor signExtended(const Tensor &x) { return x.dtype() == DType::Bool ? -x : x; }

Tensor unsignedToReal(const Tensor &x) { return where(x < 0, x + 0x1p64, x); }

/// Ops that are composed from primitives. A person may write them, or --canonicalize.
const llvm::StringMap<Tensor (*)(Operands)> &composedOps() {
  static const llvm::StringMap<Tensor (*)(Operands)> ops = {
      {"arith.select", [](Operands x) { return where(x[0], x[1], x[2]); }},
      {"arith.maximumf", [](Operands x) { return maximum(x[0], x[1]); }},
      {"arith.minimumf", [](Operands x) { return minimum(x[0], x[1]); }},
      {"arith.sitofp", [](Operands x) { return cast(signExtended(x[0]), DType::Real); }},
      {"arith.uitofp",
       [](Operands x) {
         return x[0].dtype() == DType::Bool ? cast(x[0], DType::Real) : unsignedToReal(x[0]);
       }},
      {"arith.fptosi", [](Operands x) { return cast(x[0], DType::Int); }},
      {"arith.extui", [](Operands x) { return cast(x[0], DType::Int); }},
      {"arith.extsi", [](Operands x) { return cast(signExtended(x[0]), DType::Int); }},
      {"arith.maxsi",
       [](Operands x) { return where(signExtended(x[0]) < signExtended(x[1]), x[1], x[0]); }},
      {"arith.minsi",
       [](Operands x) { return where(signExtended(x[1]) < signExtended(x[0]), x[1], x[0]); }},
      {"math.isnan", [](Operands x) { return isNan(x[0]); }},
      {"math.isfinite", [](Operands x) { return isFinite(x[0]); }},
      {"math.ceil", [](Operands x) { return ceil(x[0]); }},
      {"math.fma", [](Operands x) { return x[0] * x[1] + x[2]; }},
      {"math.log10", [](Operands x) { return log(x[0]) * std::numbers::log10e; }},
      {"math.log2", [](Operands x) { return log(x[0]) * std::numbers::log2e; }},
      {"math.rsqrt", [](Operands x) { return 1 / sqrt(x[0]); }},
      {"math.tan", [](Operands x) { return tan(x[0]); }},
  };
  return ops;
}

/// `relation` is eq, ne, lt, le, gt or ge.
Tensor compare(llvm::StringRef relation, const Tensor &a, const Tensor &b) {
  if (relation == "eq" || relation == "ne")
    return relation == "eq" ? a == b : a != b;
  if (relation == "lt" || relation == "le")
    return relation == "lt" ? a < b : a <= b;
  return relation == "gt" ? a > b : a >= b;
}

Tensor compare(arith::CmpFPredicate predicate, const Tensor &a, const Tensor &b) {
  using enum arith::CmpFPredicate;
  switch (predicate) {
  case AlwaysFalse:
  case AlwaysTrue:
    return expand(Tensor(predicate == AlwaysTrue), a.shape());
  case UNE:
    return a != b;
  case ONE:
    return a < b || b < a;
  case UNO:
    return isNan(a) || isNan(b);
  case ORD:
    return !compare(UNO, a, b);
  case UEQ:
    return !compare(ONE, a, b);
  default:
    // An unordered comparison also holds if an operand is NaN.
    llvm::StringRef name = arith::stringifyCmpFPredicate(predicate);
    Tensor ordered = compare(name.drop_front(), a, b);
    return name.starts_with("o") ? ordered : ordered || compare(UNO, a, b);
  }
}

Tensor compare(arith::CmpIPredicate predicate, const Tensor &a, const Tensor &b) {
  llvm::StringRef relation = arith::stringifyCmpIPredicate(predicate);
  Tensor x = signExtended(a);
  Tensor y = signExtended(b);
  // Without a sign, the negative numbers come after the others.
  if (relation.consume_front("u"))
    return where((x < 0) == (y < 0), compare(relation, x, y), compare(relation, y, x));
  relation.consume_front("s");
  return compare(relation, x, y);
}

mlir::Type withElement(mlir::Type type, DType dtype) {
  mlir::Type element = toType(type.getContext(), dtype);
  auto shaped = llvm::dyn_cast<mlir::ShapedType>(type);
  return shaped ? shaped.clone(element) : element;
}

mlir::Value createComparison(mlir::OpBuilder &builder, mlir::Location location, Op op,
                             mlir::Value a, mlir::Value b) {
  using F = arith::CmpFPredicate;
  using I = arith::CmpIPredicate;
  if (dtypeOf(a.getType()) == DType::Real)
    return arith::CmpFOp::create(builder, location,
                                 op == Op::Equal  ? F::OEQ
                                 : op == Op::Less ? F::OLT
                                                  : F::OLE,
                                 a, b);
  return arith::CmpIOp::create(builder, location,
                               op == Op::Equal  ? I::eq
                               : op == Op::Less ? I::slt
                                                : I::sle,
                               a, b);
}

mlir::Value createCast(mlir::OpBuilder &builder, mlir::Location location, mlir::Value x, DType to) {
  DType from = dtypeOf(x.getType());
  mlir::Type type = withElement(x.getType(), to);
  if (from == to)
    return x;
  if (from == DType::Real)
    return arith::FPToSIOp::create(builder, location, type, x);
  if (from == DType::Int)
    return arith::SIToFPOp::create(builder, location, type, x);
  if (to == DType::Int)
    return arith::ExtUIOp::create(builder, location, type, x);
  return arith::UIToFPOp::create(builder, location, type, x);
}

} // namespace

mlir::Value createConstant(mlir::OpBuilder &builder, mlir::Location location,
                           mlir::TypedAttr value) {
  return arith::ConstantOp::create(builder, location, value);
}

mlir::Value createElementwise(mlir::OpBuilder &builder, mlir::Location location, Op op,
                              std::span<const int64_t> attributes, mlir::ValueRange operands) {
  if (op == Op::Equal || op == Op::Less || op == Op::LessEqual)
    return createComparison(builder, location, op, operands[0], operands[1]);
  if (op == Op::Where)
    return arith::SelectOp::create(builder, location, operands[0], operands[1], operands[2]);
  if (op == Op::Cast)
    return createCast(builder, location, operands[0], static_cast<DType>(attributes[0]));
  mlir::Type type = operands[0].getType();
  const Plain *plain = llvm::find_if(plainOps, [&, dtype = dtypeOf(type)](const Plain &candidate) {
    return candidate.op == op && candidate.dtype == dtype;
  });
  if (plain == std::end(plainOps)) {
    if (!isNamedFunction(op))
      core::refuseMissingRule(op, "op in the IR");
    return FunctionOp::create(builder, location, type, op->name, operands);
  }
  mlir::OperationState state(location, plain->name, operands, type);
  if (op == Op::Polygamma)
    state.addAttribute("order", builder.getI64IntegerAttr(attributes[0]));
  return builder.create(state)->getResult(0);
}

std::optional<Op> primitiveOf(mlir::Operation *op) {
  if (auto function = llvm::dyn_cast<FunctionOp>(op)) {
    const std::optional<Op> named = core::findPrimitive(function.getCallee());
    const bool fits =
        named && isNamedFunction(*named) && std::cmp_equal((*named)->arity, op->getNumOperands());
    return fits ? named : std::nullopt;
  }
  const Plain *plain = std::ranges::find(plainOps, op->getName().getStringRef(), &Plain::name);
  return plain == std::end(plainOps) ? std::nullopt : std::optional(plain->op);
}

std::vector<int64_t> attributesOf(mlir::Operation *op) {
  if (auto polygamma = llvm::dyn_cast<PolygammaOp>(op))
    return {static_cast<int64_t>(polygamma.getOrder())};
  return {};
}

Tensor interpretElementwise(mlir::Operation *op, Operands operands) {
  if (const std::optional<Op> named = primitiveOf(op)) {
    const bool fits =
        (operands[0].dtype() == DType::Bool) == ((*named)->takes == core::Takes::Booleans);
    return fits ? core::apply(*named, {operands.begin(), operands.end()}, attributesOf(op))
                : Tensor();
  }
  if (auto function = llvm::dyn_cast<FunctionOp>(op))
    throw Error(ErrorKind::BadProgram, fmt::format("there is no function '{}' of {} operands",
                                                   function.getCallee().str(), operands.size()));
  if (auto real = llvm::dyn_cast<arith::CmpFOp>(op))
    return compare(real.getPredicate(), operands[0], operands[1]);
  if (auto integer = llvm::dyn_cast<arith::CmpIOp>(op))
    return compare(integer.getPredicate(), operands[0], operands[1]);
  auto composed = composedOps().lookup(op->getName().getStringRef());
  return composed ? composed(operands) : Tensor();
}

} // namespace ppl::ir
