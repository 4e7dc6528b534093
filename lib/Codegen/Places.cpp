#include "Codegen/Places.h"

#include "Model/Abi.h"

#include "llvm/ADT/TypeSwitch.h"

namespace ppl::codegen {

namespace {

using mlir::Value;
using Role = NumberTable::Role;

struct Place {
  Argument argument;
  loop::Count offset;
};

/// The argument and offset at which a buffer lies. Nothing if it is in registers, or is no buffer.
std::optional<Place> placeOf(mlir::Operation *op) {
  auto at = [&](Argument argument, std::optional<uint64_t> offset) -> std::optional<Place> {
    return offset ? std::optional(Place{argument, loop::readCount(op, "offset", *offset)})
                  : std::nullopt;
  };
  return llvm::TypeSwitch<mlir::Operation *, std::optional<Place>>(op)
      .Case([&](loop::DataOp data) { return at(Prepared, data.getOffset().value_or(0)); })
      .Case([&](loop::LocalOp local) { return at(Scratch, local.getOffset()); })
      .Case([&](loop::InputOp input) { return at(Inputs, input.getOffset()); })
      .Case([&](loop::OutputOp output) { return at(Outputs, output.getOffset()); })
      .Default(std::nullopt);
}

} // namespace

int64_t Places::copiesOf(Value buffer) {
  auto local = buffer.getDefiningOp<loop::LocalOp>();
  return local ? static_cast<int64_t>(local.getLanes()) : 1;
}

bool Places::isInMemory(mlir::Operation *op) { return placeOf(op).has_value(); }

int64_t Places::roomOf(Value buffer) {
  int64_t size = loop::sizeOf(buffer) * copiesOf(buffer);
  bool isPadded = llvm::isa<loop::DataOp, loop::LocalOp>(buffer.getDefiningOp());
  return isPadded ? static_cast<int64_t>(llvm::alignTo(size, ppl::detail::bufferAlignment)) : size;
}

Places::Places(loop::KernelOp kernel, LaneBuilder &build, NumberTable &table,
               mlir::ValueRange arguments)
    : build_(build), table_(table), arguments_(arguments) {
  kernel.walk([&](mlir::Operation *op) {
    if (std::optional<Place> place = placeOf(op); place && loop::isLong(op->getResult(0)) &&
                                                  !place->offset.isOpen() &&
                                                  !loop::exactSizeOf(op->getResult(0)).isOpen()) {
      loop::ForOp chunks = loop::threadedLoopRound(op);
      longEnds_[place->argument].insert(place->offset.typical + (chunks ? chunks.getLength() : 1) *
                                                                    roomOf(op->getResult(0)));
    }
  });
}

/// A buffer is a constant distance from the end of the last long one before it.
Buffer Places::place(Value buffer, Value chunk, int64_t copies) {
  std::optional<Place> place = placeOf(buffer.getDefiningOp());
  if (!place)
    return {build_.slot(loop::logarithmOf(buffer) ? 2 * copies : roomOf(buffer)), copies};
  if (place->offset.isOpen())
    return {
        {arguments_[place->argument], 0, table_.index(Role::Start, place->offset, place->argument)},
        copies};
  Position start{arguments_[place->argument], place->offset.typical, {}};
  const std::set<int64_t> &ends = longEnds_[place->argument];
  if (auto after = ends.upper_bound(place->offset.typical); after != ends.begin()) {
    int64_t end = *std::prev(after);
    start = build_.advance(start + -end, table_.index(Role::Start, end, place->argument), 1);
  }
  if (loop::threadedLoopRound(buffer.getDefiningOp()))
    start = loop::isLong(buffer)
                ? build_.advance(start, chunk, table_.index(Role::Room, roomOf(buffer)))
                : build_.advance(start, chunk, roomOf(buffer));
  return {start, copies};
}

} // namespace ppl::codegen
