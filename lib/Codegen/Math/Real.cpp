#include "Codegen/Math/Real.h"

#include "Codegen/Math/Expansion.h"
#include "Tensor/Graph/Primitive.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/SmallVectorExtras.h"

namespace ppl::codegen::math {

namespace arith = mlir::arith;
namespace LLVM = mlir::LLVM;
namespace scf = mlir::scf;
namespace vector = mlir::vector;
using mlir::Value;
using Values = llvm::SmallVector<Value>;

namespace {

template <typename Op, typename... Arguments>
Op create(Expansion &expansion, Arguments &&...arguments) {
  return Op::create(expansion.builder, expansion.location, std::forward<Arguments>(arguments)...);
}

int64_t widthOf(mlir::Type type) {
  auto vectorType = mlir::dyn_cast<mlir::VectorType>(type);
  return vectorType ? vectorType.getNumElements() : 1;
}

/// The type with the lanes of a Real and the given element.
mlir::Type lanesOf(Expansion &expansion, mlir::Type element) {
  auto vectorType = mlir::dyn_cast<mlir::VectorType>(expansion.type);
  return vectorType ? mlir::Type(vectorType.clone(element)) : element;
}

Value splat(Expansion &expansion, mlir::TypedAttr element) {
  if (auto type = mlir::dyn_cast<mlir::VectorType>(lanesOf(expansion, element.getType())))
    element = mlir::DenseElementsAttr::get(type, mlir::Attribute(element));
  return create<arith::ConstantOp>(expansion, element);
}

Value integer(Expansion &expansion, int64_t value, unsigned bits) {
  return create<arith::ConstantIntOp>(expansion, value, bits);
}

template <typename... Operands>
Expansion &emitterOf(Operands... operands) {
  Expansion *expansion = nullptr;
  ((expansion = expansion ? expansion : operands.expansion), ...);
  return *expansion;
}

template <typename Op, typename Result, typename... Operands>
Result apply(Operands... operands) {
  Expansion &expansion = emitterOf(operands...);
  // A braced list fixes the order in which constants are emitted.
  Values values{expansion.unwrap(operands)...};
  return expansion.wrap<Result>(create<Op>(expansion, mlir::ValueRange(values)));
}

template <typename Op, typename Predicate, typename Operand>
Mask compare(Predicate predicate, Operand x, Operand y) {
  Expansion &expansion = emitterOf(x, y);
  Value left = expansion.unwrap(x), right = expansion.unwrap(y);
  return expansion.wrap<Mask>(create<Op>(expansion, predicate, left, right));
}

} // namespace

Value Expansion::unwrap(Real x) {
  return x.value ? Value::getFromOpaquePointer(x.value)
                 : splat(*this, builder.getF64FloatAttr(x.literal));
}

Value Expansion::unwrap(Bits x) {
  return x.value ? Value::getFromOpaquePointer(x.value)
                 : splat(*this, builder.getI64IntegerAttr(static_cast<int64_t>(x.literal)));
}

Value Expansion::unwrap(Mask x) {
  return x.value ? Value::getFromOpaquePointer(x.value)
                 : splat(*this, builder.getIntegerAttr(builder.getI1Type(), x.literal));
}

bool isScalar(Real x) { return widthOf(x.expansion->type) == 1; }

Real operator-(Real x) { return apply<arith::NegFOp, Real>(x); }
Real operator+(Real x, Real y) { return apply<arith::AddFOp, Real>(x, y); }
Real operator-(Real x, Real y) { return apply<arith::SubFOp, Real>(x, y); }
Real operator*(Real x, Real y) { return apply<arith::MulFOp, Real>(x, y); }
Real operator/(Real x, Real y) { return apply<arith::DivFOp, Real>(x, y); }
Real fma(Real x, Real y, Real z) { return apply<mlir::math::FmaOp, Real>(x, y, z); }
Real sqrt(Real x) { return apply<mlir::math::SqrtOp, Real>(x); }
Real floor(Real x) { return apply<mlir::math::FloorOp, Real>(x); }

Real abs(Real x) {
  // Looking through a negation, or the sign of a factor, lets a function of x and the same of -x
  // share their work.
  if (auto negation = x.expansion->unwrap(x).getDefiningOp<arith::NegFOp>())
    x = x.expansion->wrap(negation.getOperand());
  if (auto product = x.expansion->unwrap(x).getDefiningOp<arith::MulFOp>()) {
    llvm::APFloat factor(0.0);
    if (mlir::matchPattern(product.getLhs(), mlir::m_ConstantFloat(&factor))) {
      Real rest = x.expansion->wrap(product.getRhs());
      double magnitude = std::abs(factor.convertToDouble());
      x = magnitude == 1 ? rest : magnitude * rest;
    }
  }
  return apply<mlir::math::AbsFOp, Real>(x);
}

bool isNegatedMagnitude(Real x) {
  auto negation = x.expansion->unwrap(x).getDefiningOp<arith::NegFOp>();
  return negation && negation.getOperand().getDefiningOp<mlir::math::AbsFOp>();
}

Real copySign(Real magnitude, Real sign) {
  return apply<mlir::math::CopySignOp, Real>(magnitude, sign);
}

Mask operator<(Real x, Real y) { return compare<arith::CmpFOp>(arith::CmpFPredicate::OLT, x, y); }
Mask operator<=(Real x, Real y) { return compare<arith::CmpFOp>(arith::CmpFPredicate::OLE, x, y); }
Mask equal(Real x, Real y) { return compare<arith::CmpFOp>(arith::CmpFPredicate::OEQ, x, y); }
Mask hasMinusSign(Real x) {
  return compare<arith::CmpIOp>(arith::CmpIPredicate::slt, toBits(x), Bits(0));
}
Mask operator&(Mask x, Mask y) { return apply<arith::AndIOp, Mask>(x, y); }
Mask operator|(Mask x, Mask y) { return apply<arith::OrIOp, Mask>(x, y); }
Mask operator~(Mask x) { return apply<arith::XOrIOp, Mask>(x, Mask(true)); }

Real select(Mask condition, Real ifTrue, Real ifFalse) {
  return apply<arith::SelectOp, Real>(condition, ifTrue, ifFalse);
}

Bits toBits(Real x) {
  Expansion &expansion = *x.expansion;
  mlir::Type type = lanesOf(expansion, expansion.builder.getI64Type());
  return expansion.wrap<Bits>(create<arith::BitcastOp>(expansion, type, expansion.unwrap(x)));
}

Real fromBits(Bits x) {
  Expansion &expansion = *x.expansion;
  return expansion.wrap(create<arith::BitcastOp>(expansion, expansion.type, expansion.unwrap(x)));
}

Bits operator+(Bits x, Bits y) { return apply<arith::AddIOp, Bits>(x, y); }
Bits operator-(Bits x, Bits y) { return apply<arith::SubIOp, Bits>(x, y); }
Bits operator&(Bits x, Bits y) { return apply<arith::AndIOp, Bits>(x, y); }
Bits operator^(Bits x, Bits y) { return apply<arith::XOrIOp, Bits>(x, y); }
Bits operator<<(Bits x, Bits count) { return apply<arith::ShLIOp, Bits>(x, count); }
Bits operator>>(Bits x, Bits count) { return apply<arith::ShRUIOp, Bits>(x, count); }
Mask isZero(Bits x) { return compare<arith::CmpIOp>(arith::CmpIPredicate::eq, x, Bits(0)); }

namespace {

/// Calls ppl_function of Model/Callees.cpp, declaring it in the module if this is the first use.
Value callScalar(Expansion &expansion, std::string_view primitive, Values arguments) {
  constexpr llvm::StringLiteral name = "ppl_function";
  const Value x = arguments.front();
  arguments.resize(3, x);
  arguments.insert(arguments.begin(),
                   integer(expansion, detail::findPrimitive(primitive)->number(), 64));

  mlir::OpBuilder &builder = expansion.builder;
  auto module = builder.getInsertionBlock()->getParentOp()->getParentOfType<mlir::ModuleOp>();
  auto function = module.lookupSymbol<mlir::func::FuncOp>(name);
  if (!function) {
    mlir::OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(module.getBody());
    auto type = builder.getFunctionType(mlir::ValueRange(arguments).getTypes(), x.getType());
    function = create<mlir::func::FuncOp>(expansion, name, type);
    function.setPrivate();
  }
  return create<mlir::func::CallOp>(expansion, function, arguments).getResult(0);
}

/// Unrolling a loop of calls would only add compile time.
void forbidUnrolling(scf::ForOp loop) {
  mlir::MLIRContext *context = loop.getContext();
  auto disable = mlir::BoolAttr::get(context, true);
  auto unroll = LLVM::LoopUnrollAttr::get(context, disable, {}, {}, {}, {}, {}, {});
  loop->setAttr("loop_annotation",
                LLVM::LoopAnnotationAttr::get(context, {}, {}, {}, unroll, {}, {}, {}, {}, {}, {},
                                              {}, {}, {}, {}, {}));
}

} // namespace

Real call(std::string_view primitive, std::span<const Real> arguments) {
  Expansion &expansion = *arguments.front().expansion;
  Values operands;
  for (Real x : arguments)
    operands.push_back(expansion.unwrap(x));
  if (!mlir::isa<mlir::VectorType>(expansion.type))
    return expansion.wrap(callScalar(expansion, primitive, operands));

  Value zero = create<arith::ConstantIndexOp>(expansion, 0);
  Value one = create<arith::ConstantIndexOp>(expansion, 1);
  Value width = create<arith::ConstantIndexOp>(expansion, widthOf(expansion.type));
  auto loop = create<scf::ForOp>(expansion, zero, width, one, operands.front());
  forbidUnrolling(loop);

  mlir::OpBuilder::InsertionGuard guard(expansion.builder);
  expansion.builder.setInsertionPointToStart(loop.getBody());
  mlir::OpFoldResult lane = loop.getInductionVar();
  for (Value &operand : operands)
    operand = create<vector::ExtractOp>(expansion, operand, lane);
  Value result = callScalar(expansion, primitive, operands);
  Value results = create<vector::InsertOp>(expansion, result, loop.getRegionIterArg(0), lane);
  create<scf::YieldOp>(expansion, results);
  return expansion.wrap(loop.getResult(0));
}

Real callWhere(Mask rare, std::string_view primitive, Real x, Real usual) {
  Expansion &expansion = *x.expansion;
  Value anyRare = expansion.unwrap(rare);
  if (mlir::isa<mlir::VectorType>(expansion.type))
    anyRare = create<vector::ReductionOp>(expansion, vector::CombiningKind::OR, anyRare);
  // The hint keeps the spills that a call needs out of the usual path.
  anyRare = create<LLVM::ExpectOp>(expansion, anyRare, integer(expansion, 0, 1));
  auto branch = create<scf::IfOp>(expansion, expansion.type, anyRare, /*withElseRegion=*/true);

  mlir::OpBuilder::InsertionGuard guard(expansion.builder);
  expansion.builder.setInsertionPointToStart(branch.thenBlock());
  // The other lanes keep their usual result, so that no lane depends on its neighbours.
  create<scf::YieldOp>(expansion, expansion.unwrap(select(rare, call(primitive, {&x, 1}), usual)));
  expansion.builder.setInsertionPointToStart(branch.elseBlock());
  create<scf::YieldOp>(expansion, expansion.unwrap(usual));
  return expansion.wrap(branch.getResult(0));
}

namespace avx512 {
namespace {

constexpr int64_t registerWidth = 8;

/// Applies `emit` to each register's worth of the operands, and joins the results.
Value perRegister(Expansion &expansion, const Values &operands,
                  llvm::function_ref<Value(const Values &)> emit) {
  const int64_t width = widthOf(operands.front().getType());
  if (width <= registerWidth)
    return emit(operands);
  auto shuffle = [&](Value first, Value second, auto sourceOf, int64_t count) -> Value {
    return create<vector::ShuffleOp>(expansion, first, second,
                                     llvm::map_to_vector(llvm::seq(count), sourceOf));
  };
  Value joined;
  for (int64_t begin = 0; begin < width; begin += registerWidth) {
    Values parts;
    for (Value operand : operands)
      parts.push_back(
          shuffle(operand, operand, [&](int64_t lane) { return begin + lane; }, registerWidth));
    Value part = emit(parts);
    Value repeated = shuffle(part, part, [](int64_t lane) { return lane % registerWidth; }, width);
    auto newFromHere = [&](int64_t lane) { return lane < begin ? lane : width + lane; };
    joined = joined ? shuffle(joined, repeated, newFromHere, width) : repeated;
  }
  return joined;
}

/// Calls an intrinsic whose result has the type of its first argument.
Value intrinsic(Expansion &expansion, const llvm::Twine &name, const Values &arguments) {
  auto fullName = expansion.builder.getStringAttr("llvm.x86.avx512." + name);
  return create<LLVM::CallIntrinsicOp>(expansion, arguments.front().getType(), fullName, arguments)
      .getResult(0);
}

/// Calls the form of a maskable instruction that suits one register of operands, with all lanes on.
Value unmasked(Expansion &expansion, llvm::StringRef name, Values arguments,
               std::optional<int> immediate) {
  int64_t width = widthOf(arguments.front().getType());
  bool isScalar = width == 1;
  if (isScalar) {
    // The scalar forms work on the low lane of a pair, and always take two of those.
    auto pairType = mlir::VectorType::get(2, expansion.builder.getF64Type());
    Value unused = create<LLVM::PoisonOp>(expansion, pairType);
    for (Value &argument : arguments)
      argument = create<vector::InsertOp>(expansion, argument, unused, 0);
    arguments.resize(2, Value(arguments.front()));
  }
  Value passThrough = arguments.front();
  if (immediate)
    arguments.push_back(integer(expansion, *immediate, 32));
  arguments.append({passThrough, integer(expansion, -1, 8)});
  constexpr int currentRounding = 4;
  if (isScalar || width == registerWidth)
    arguments.push_back(integer(expansion, currentRounding, 32));

  if (!isScalar)
    return intrinsic(expansion, "mask." + name + ".pd." + llvm::Twine(64 * width), arguments);
  Value pair = intrinsic(expansion, "mask." + name + ".sd", arguments);
  return create<vector::ExtractOp>(expansion, pair, 0);
}

Real instruction(Expansion &expansion, llvm::StringRef name, const Values &operands,
                 std::optional<int> immediate = std::nullopt) {
  return expansion.wrap(perRegister(expansion, operands, [&](const Values &parts) {
    return unmasked(expansion, name, parts, immediate);
  }));
}

} // namespace

bool isAvailable(Real x) {
  mlir::Type type = x.expansion->type;
  const int64_t width = widthOf(type);
  return x.expansion->target.avx512 &&
         (type.isF64() || width == 2 || width == 4 || width % registerWidth == 0);
}

bool canLookUp(Real x) { return isAvailable(x) && widthOf(x.expansion->type) >= registerWidth; }

Real scale(Real x, Real exponent) {
  Expansion &expansion = emitterOf(x, exponent);
  return instruction(expansion, "scalef", {expansion.unwrap(x), expansion.unwrap(exponent)});
}

Real exponent(Real x) { return instruction(*x.expansion, "getexp", {x.expansion->unwrap(x)}); }

Real mantissa(Real x) {
  constexpr int aroundOne = 0b0011, clearSign = 0b0100, rejectNegative = 0b1000;
  return instruction(*x.expansion, "getmant", {x.expansion->unwrap(x)},
                     aroundOne | clearSign | rejectNegative);
}

Real lookUp(const Table &table, Bits index) {
  Expansion &expansion = *index.expansion;
  auto type = mlir::VectorType::get(registerWidth, expansion.builder.getF64Type());
  auto constant = [&](llvm::ArrayRef<double> entries) -> Value {
    return create<arith::ConstantOp>(expansion, mlir::DenseElementsAttr::get(type, entries));
  };
  Value low = constant(llvm::ArrayRef(table).take_front(registerWidth));
  Value high = constant(llvm::ArrayRef(table).drop_front(registerWidth));
  return expansion.wrap(perRegister(expansion, {expansion.unwrap(index)}, [&](const Values &parts) {
    return intrinsic(expansion, "vpermi2var.pd.512", {low, parts.front(), high});
  }));
}

} // namespace avx512

} // namespace ppl::codegen::math
