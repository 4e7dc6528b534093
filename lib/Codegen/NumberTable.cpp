#include "Codegen/NumberTable.h"

#include "Model/Abi.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <bit>
#include <cmath>

namespace ppl::codegen {

using mlir::Value;
using ppl::detail::longExtent;

/// How far from a multiple of a length the code is expected to look, as in `y[n - 2]`.
static constexpr int64_t nearby = 16;

/// Whether a number stays in the code: infinities, NaN and small halves, which LLVM can exploit.
static bool isTrivial(double number) {
  return !std::isfinite(number) ||
         (std::abs(number) < nearby && std::trunc(2 * number) == 2 * number);
}

NumberTable::NumberTable(loop::KernelOp kernel, LaneBuilder &build, Value table,
                         loop::Counts &numbers)
    : build_(build), table_(table), numbers_(numbers) {
  kernel.walk([&](loop::ForOp loop) {
    if (auto extent = static_cast<int64_t>(loop.getExtent()); extent >= longExtent)
      leastLarge_ = std::min(leastLarge_, extent - nearby);
  });
}

Value NumberTable::entry(Role role, const loop::Count &bits, unsigned variant, mlir::Type type) {
  Value &value = entries_[{role, variant, bits.typical, bits.exact.getAsOpaquePointer()}];
  if (value)
    return value;
  mlir::OpBuilder::InsertionGuard guard(build_);
  if (mlir::Block *entry = table_.getParentBlock(); build_.getBlock() != entry)
    build_.setInsertionPoint(entry->findAncestorOpInBlock(*build_.getBlock()->getParentOp()));
  value =
      build_.load({table_, std::ssize(numbers_), {}}, type.isF64() ? type : build_.getI64Type(), 1);
  numbers_.push_back(bits);
  if (type.isIndex())
    value = mlir::arith::IndexCastOp::create(build_, type, value);
  return value;
}

Value NumberTable::index(Role role, const loop::Count &number, unsigned variant) {
  return entry(role, number, variant, build_.getIndexType());
}

Value NumberTable::literal(mlir::TypedAttr value) {
  if (value.getType().isF64()) {
    double number = llvm::cast<mlir::FloatAttr>(value).getValueAsDouble();
    if (!isTrivial(number))
      return entry(Role::Real, std::bit_cast<int64_t>(number), 0, value.getType());
  } else if (value.getType().isInteger(64)) {
    int64_t number = llvm::cast<mlir::IntegerAttr>(value).getInt();
    if (number >= longExtent - nearby || number <= nearby - longExtent)
      return entry(Role::Integer, number, 0, value.getType());
  }
  return build_.splat(value, 1);
}

Value NumberTable::integer(const loop::Count &number) {
  return number.isOpen() ? entry(Role::Integer, number, 0, build_.getI64Type())
                         : literal(build_.getI64IntegerAttr(number.typical));
}

Position NumberTable::shift(Position position, Value buffer, int64_t offset) {
  if (!isLarge(offset))
    return position + offset;
  std::set<int64_t> &anchors = anchors_[buffer];
  auto near = anchors.upper_bound(offset - nearby);
  if (near == anchors.end() || *near >= offset + nearby)
    near = anchors.insert(offset).first;
  return build_.advance(position + (offset - *near), index(Role::Offset, *near), 1);
}

} // namespace ppl::codegen
