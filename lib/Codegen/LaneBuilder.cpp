#include "Codegen/LaneBuilder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <limits>

namespace arith = mlir::arith;
namespace vector = mlir::vector;

namespace ppl::codegen {

using mlir::Type;
using mlir::Value;

/// LLVM may fuse a product into a sum, and no more: the inline functions need their rounding steps.
static constexpr auto contract = arith::FastMathFlags::contract;

int64_t LaneBuilder::lanesOf(Value value) {
  auto type = llvm::dyn_cast<mlir::VectorType>(value.getType());
  return type ? type.getNumElements() : 1;
}

Type LaneBuilder::widen(Type element, int64_t lanes) {
  return lanes == 1 ? element : mlir::VectorType::get({lanes}, element);
}

void LaneBuilder::setEntry(mlir::Block *entry) {
  entry_ = entry;
  setInsertionPointToEnd(entry);
}

Value LaneBuilder::constant(mlir::TypedAttr value) {
  Value &made = constants_[value];
  if (!made) {
    InsertionGuard guard(*this);
    setInsertionPointToStart(entry_);
    made = arith::ConstantOp::create(*this, value);
  }
  return made;
}

Value LaneBuilder::index(int64_t number) { return constant(getIndexAttr(number)); }

Value LaneBuilder::splat(mlir::TypedAttr element, int64_t lanes) {
  if (lanes == 1)
    return constant(element);
  return constant(mlir::DenseElementsAttr::get(mlir::VectorType::get({lanes}, element.getType()),
                                               mlir::Attribute(element)));
}

Value LaneBuilder::integers(llvm::ArrayRef<int64_t> numbers) {
  return constant(getI64VectorAttr(numbers));
}

Value LaneBuilder::integers(Value value, int64_t lanes) {
  if (value.getType().isIndex())
    value = arith::IndexCastOp::create(*this, getI64Type(), value);
  return broadcast(value, lanes);
}

Value LaneBuilder::firstLanes(Value count, int64_t lanes) {
  return arith::CmpIOp::create(*this, arith::CmpIPredicate::slt,
                               integers(llvm::to_vector(llvm::seq(lanes))), integers(count, lanes));
}

Value LaneBuilder::firstLanes(int64_t count, int64_t lanes) {
  llvm::SmallVector<bool> flags(count, true);
  flags.resize(lanes, false);
  return constant(getBoolVectorAttr(flags));
}

Value LaneBuilder::identity(Combine combine, Type element, int64_t lanes) {
  bool least = combine == Combine::Max;
  int64_t unit = combine == Combine::Mul || combine == Combine::Log ? 1 : 0;
  if (element.isF64())
    return splat(getF64FloatAttr(least ? -std::numeric_limits<double>::infinity() : double(unit)),
                 lanes);
  return splat(getI64IntegerAttr(least ? INT64_MIN : unit), lanes);
}

Value LaneBuilder::broadcast(Value value, int64_t lanes) {
  if (lanesOf(value) == lanes)
    return value;
  if (auto known = value.getDefiningOp<arith::ConstantOp>())
    return splat(known.getValue(), lanes);
  return vector::BroadcastOp::create(*this, widen(value.getType(), lanes), value);
}

Value LaneBuilder::extract(Value value, int64_t first, int64_t count) {
  if (lanesOf(value) == 1 || lanesOf(value) == count)
    return value;
  if (count == 1)
    return vector::ExtractOp::create(*this, value, first);
  return vector::ShuffleOp::create(*this, value, value,
                                   llvm::to_vector(llvm::seq(first, first + count)));
}

Value LaneBuilder::extract(Value value, Value lane) {
  return vector::ExtractOp::create(*this, value, mlir::OpFoldResult(lane));
}

Value LaneBuilder::join(mlir::ValueRange scalars) {
  return vector::FromElementsOp::create(
      *this, widen(scalars.front().getType(), std::ssize(scalars)), scalars);
}

Value LaneBuilder::select(Value condition, Value a, Value b) {
  return arith::SelectOp::create(*this, condition, a, b);
}

Position LaneBuilder::select(Value condition, const Position &a, const Position &b) {
  Value first = indexOf(a);
  return {a.memory, 0, select(condition, first, indexOf(b))};
}

Value LaneBuilder::combine(Combine combine, Value a, Value b) {
  bool real = mlir::getElementTypeOrSelf(a).isF64();
  switch (combine) {
  case Combine::Add:
    // Without a signed zero to keep, the first term of a sum need not wait for an addition.
    return real ? Value(arith::AddFOp::create(*this, a, b, contract | arith::FastMathFlags::nsz))
                : arith::AddIOp::create(*this, a, b);
  case Combine::Mul:
    return real ? Value(arith::MulFOp::create(*this, a, b)) : arith::MulIOp::create(*this, a, b);
  case Combine::Max:
    if (!real)
      return arith::MaxSIOp::create(*this, a, b);
    // arith.maximumf would take twice the instructions, since it orders -0 and +0.
    return select(arith::CmpFOp::create(*this, arith::CmpFPredicate::UNO, a, a), a,
                  select(arith::CmpFOp::create(*this, arith::CmpFPredicate::OGT, a, b), a, b));
  default:
    llvm_unreachable("logarithms are summed by a LogProduct");
  }
}

Value LaneBuilder::fold(Combine how, Value value) {
  // The greatest power of two that divides the lanes.
  const int64_t lanes = lanesOf(value), piece = lanes & -lanes;
  Value total = extract(value, 0, piece);
  for (int64_t first = piece; first < lanes; first += piece)
    total = combine(how, total, extract(value, first, piece));
  for (int64_t half = piece / 2; half > 0; half /= 2) {
    Value low = extract(total, 0, half);
    total = combine(how, low, extract(total, half, half));
  }
  return total;
}

/// Converts as an eager cast does: what does not fit becomes INT64_MIN, where fptosi gives poison.
Value LaneBuilder::truncate(Value real) {
  int64_t lanes = lanesOf(real);
  Value below = arith::CmpFOp::create(*this, arith::CmpFPredicate::OLT, real,
                                      splat(getF64FloatAttr(0x1p63), lanes));
  Value least = splat(getF64FloatAttr(-0x1p63), lanes);
  Value above = arith::CmpFOp::create(*this, arith::CmpFPredicate::OGT, real, least);
  return arith::FPToSIOp::create(*this, widen(getI64Type(), lanes),
                                 select(arith::AndIOp::create(*this, below, above), real, least));
}

Value LaneBuilder::elementwise(mlir::Operation *op, mlir::ValueRange operands) {
  int64_t lanes = 1;
  for (Value operand : operands)
    lanes = std::max(lanes, lanesOf(operand));
  llvm::SmallVector<Value> wide;
  for (Value operand : operands)
    wide.push_back(broadcast(operand, lanes));

  if (llvm::isa<arith::FPToSIOp>(op))
    return truncate(wide[0]);
  if (op->getName().getStringRef() == "ppl.mul_or_zero") {
    Value zero = identity(Combine::Add, getF64Type(), lanes);
    Value vanishes = arith::CmpFOp::create(*this, arith::CmpFPredicate::OEQ, wide[0], zero);
    return select(vanishes, zero, combine(Combine::Mul, wide[0], wide[1]));
  }
  mlir::Operation *copy = cloneWithoutRegions(*op);
  copy->setOperands(wide);
  copy->getResult(0).setType(widen(op->getResult(0).getType(), lanes));
  if (llvm::isa<arith::AddFOp, arith::SubFOp, arith::MulFOp>(copy))
    copy->setAttr("fastmath", arith::FastMathFlagsAttr::get(getContext(), contract));
  return copy->getResult(0);
}

Position LaneBuilder::advance(Position position, Value steps, int64_t stride) {
  return advance(position, steps, stride == 1 ? Value() : index(stride));
}

Position LaneBuilder::advance(Position position, Value steps, Value stride) {
  if (!steps.getType().isIndex())
    steps = arith::IndexCastOp::create(*this, getIndexType(), steps);
  if (stride)
    steps = arith::MulIOp::create(*this, steps, stride);
  position.variable =
      position.variable ? arith::AddIOp::create(*this, position.variable, steps) : steps;
  return position;
}

Value LaneBuilder::indexOf(const Position &position) {
  if (!position.variable)
    return index(position.constant);
  if (position.constant == 0)
    return position.variable;
  return arith::AddIOp::create(*this, position.variable, index(position.constant));
}

Value LaneBuilder::asType(Value value, Type element) {
  Type type = widen(element, lanesOf(value));
  return value.getType() == type ? value : arith::BitcastOp::create(*this, type, value);
}

Value LaneBuilder::load(const Position &position, Type element, int64_t lanes, Value mask) {
  Value at = indexOf(position);
  if (lanes == 1)
    return asType(mlir::memref::LoadOp::create(*this, position.memory, at), element);
  auto type = mlir::VectorType::get({lanes}, getF64Type());
  if (!mask)
    return asType(vector::LoadOp::create(*this, type, position.memory, at), element);
  Value zero = identity(Combine::Add, getF64Type(), lanes);
  return asType(vector::MaskedLoadOp::create(*this, type, position.memory, at, mask, zero),
                element);
}

void LaneBuilder::store(const Position &position, Value value, Value mask) {
  Value at = indexOf(position);
  value = asType(value, getF64Type());
  if (lanesOf(value) == 1)
    mlir::memref::StoreOp::create(*this, value, position.memory, at);
  else if (!mask)
    vector::StoreOp::create(*this, value, position.memory, at);
  else
    vector::MaskedStoreOp::create(*this, position.memory, at, mask, value);
}

void LaneBuilder::prefetch(const Position &position) {
  constexpr uint32_t intoEveryCache = 3;
  mlir::memref::PrefetchOp::create(*this, position.memory, indexOf(position), /*isWrite=*/false,
                                   intoEveryCache, /*isDataCache=*/true);
}

Position LaneBuilder::slot(int64_t size) {
  InsertionGuard guard(*this);
  setInsertionPointToStart(entry_);
  auto type = mlir::MemRefType::get({std::max<int64_t>(size, 1)}, getF64Type());
  return {mlir::memref::AllocaOp::create(*this, type), 0, {}};
}

Value LaneBuilder::addressOf(const Position &position) {
  Value base = mlir::memref::ExtractAlignedPointerAsIndexOp::create(*this, position.memory);
  return integers(indexOf(advance({{}, 0, base}, indexOf(position), sizeof(double))), 1);
}

Value LaneBuilder::listOf(mlir::ValueRange integers) {
  const auto pointer = getType<mlir::LLVM::LLVMPointerType>();
  Value list;
  {
    InsertionGuard guard(*this);
    setInsertionPointToStart(entry_);
    Value count = arith::ConstantIntOp::create(*this, std::ssize(integers), 64);
    list = mlir::LLVM::AllocaOp::create(*this, pointer, getI64Type(), count);
  }
  for (auto [i, integer] : llvm::enumerate(integers)) {
    Value place =
        mlir::LLVM::GEPOp::create(*this, pointer, getI64Type(), list,
                                  llvm::ArrayRef<mlir::LLVM::GEPArg>{static_cast<int32_t>(i)});
    mlir::LLVM::StoreOp::create(*this, integer, place);
  }
  return list;
}

void LaneBuilder::repeat(int64_t count, int64_t step, llvm::function_ref<void(Value)> body) {
  if (count <= 1) {
    if (count == 1)
      body({});
    return;
  }
  repeatUntil(index(count * step), step, body);
}

void LaneBuilder::when(Value condition, llvm::function_ref<void()> body) {
  auto branch = mlir::scf::IfOp::create(*this, condition, /*withElseRegion=*/false);
  InsertionGuard guard(*this);
  setInsertionPointToStart(branch.thenBlock());
  body();
}

void LaneBuilder::whenRarely(Value condition, llvm::function_ref<void()> body) {
  if (lanesOf(condition) > 1)
    condition = vector::ReductionOp::create(*this, vector::CombiningKind::OR, condition);
  when(mlir::LLVM::ExpectOp::create(*this, condition, constant(getBoolAttr(false))), body);
}

void LaneBuilder::repeatWhile(Value end, llvm::function_ref<Value()> flag,
                              llvm::function_ref<void(Value)> body) {
  const Value zero = index(0);
  auto loop = mlir::scf::WhileOp::create(*this, zero.getType(), zero);
  InsertionGuard guard(*this);
  Value i = createBlock(&loop.getBefore(), {}, zero.getType(), getLoc())->getArgument(0);
  const Value flags = flag();
  Value isSet = arith::CmpIOp::create(*this, arith::CmpIPredicate::sgt, flags,
                                      splat(getI64IntegerAttr(0), lanesOf(flags)));
  if (lanesOf(isSet) > 1)
    isSet = vector::ReductionOp::create(*this, vector::CombiningKind::OR, isSet);
  const Value isWithin = arith::CmpIOp::create(*this, arith::CmpIPredicate::slt, i, end);
  mlir::scf::ConditionOp::create(*this, arith::AndIOp::create(*this, isSet, isWithin), i);
  i = createBlock(&loop.getAfter(), {}, zero.getType(), getLoc())->getArgument(0);
  body(i);
  mlir::scf::YieldOp::create(*this, arith::AddIOp::create(*this, i, index(1)).getResult());
}

void LaneBuilder::repeatUntil(Value end, int64_t step, llvm::function_ref<void(Value)> body) {
  auto loop = mlir::scf::ForOp::create(*this, index(0), end, index(step));
  InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBody());
  body(loop.getInductionVar());
}

} // namespace ppl::codegen
