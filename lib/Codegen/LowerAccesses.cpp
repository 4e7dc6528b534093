// Loads and stores in lanes: whole vectors where the elements are consecutive, and otherwise one by
// one.

#include "Codegen/KernelLowering.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

namespace ppl::codegen {

namespace arith = mlir::arith;
using loop::logarithmOf;
using mlir::Value;

/// Whether its form shows that a real is NaN or at least zero.
static bool isNeverNegative(Value value) {
  mlir::Operation *op = value.getDefiningOp();
  if (auto known = llvm::dyn_cast<arith::ConstantOp>(op))
    return !llvm::cast<mlir::FloatAttr>(known.getValue()).getValue().isNegative();
  if (llvm::isa<arith::MulFOp>(op) && op->getOperand(0) == op->getOperand(1))
    return true;
  if (llvm::isa<arith::SelectOp>(op))
    return llvm::all_of(op->getOperands().drop_front(), isNeverNegative);
  return llvm::isa<mlir::math::ExpOp>(op);
}

Position KernelLowering::advance(const Position &position, Value steps, const Term &term) {
  return term.largeStride ? build_.advance(position, steps, term.largeStride)
                          : build_.advance(position, steps, term.stride);
}

Position KernelLowering::advance(const Position &position, int64_t steps, const Term &term) {
  return term.largeStride && steps != 0 ? build_.advance(position, term.largeStride, steps)
                                        : position + steps * term.stride;
}

KernelLowering::LaneAddress KernelLowering::resolve(const Address &address, bool isPacked) {
  Buffer buffer = meaningOf(address.buffer).buffer;
  const bool isLong = loop::isLong(address.buffer);
  const loop::Count offset = address.offset * buffer.copies;
  LaneAddress result{offset.isOpen()
                         ? build_.advance(buffer.start, table_->index(Role::Offset, offset), 1)
                     : isLong ? table_->shift(buffer.start, address.buffer, offset.typical)
                              : buffer.start + offset.typical,
                     copiesInUse(buffer.copies)};
  for (auto [elements, index] : address.terms) {
    const loop::Count stride = elements * buffer.copies;
    Term term{.stride = stride.typical};
    if (stride.isOpen() || (isLong && table_->isLarge(elements.typical)))
      term.largeStride = table_->index(Role::Stride, stride);
    LoopIndex known =
        loop::ForOp::of(index) ? meaningOf(index).index : LoopIndex{0, valueOf(index)};
    if (index == laneIndex_ && isPacked && withinBlock_) {
      known.variable = arith::SubIOp::create(build_, known.variable, withinBlock_);
      result.first = build_.advance(result.first, withinBlock_, 1);
    }
    result.first = advance(result.first, known.constant, term);
    if (known.variable && LaneBuilder::lanesOf(known.variable) > 1)
      result.terms.push_back({term.stride, term.largeStride, index});
    else if (known.variable)
      result.first = advance(result.first, known.variable, term);
    if (index == laneIndex_ && laneDistance_)
      term.largeStride = advance({}, laneDistance_, term).variable;
    if (index == laneIndex_ && term.largeStride)
      result.terms.push_back(term);
    else if (index == laneIndex_)
      result.stride += term.stride;
  }
  return result;
}

int64_t KernelLowering::distanceTo(const LaneAddress &address, int64_t lane) {
  return lane * address.stride + lane % address.copies;
}

Position KernelLowering::afresh(const Position &position) {
  return build_.advance(position, table_->index(Role::Zero, 0), 1);
}

Position KernelLowering::positionIn(const LaneAddress &address, int64_t lane, bool isStore) {
  Position position = address.first + distanceTo(address, lane);
  for (const Term &term : address.terms) {
    if (!term.index) {
      position = advance(position, lane, term);
      continue;
    }
    // To load an index again is quicker than to take it out of a vector.
    std::optional<Position> source = liveCount_ ? std::nullopt : meaningOf(term.index).source;
    Value own =
        source ? build_.load((isStore ? afresh(*source) : *source) + lane, term.index.getType(), 1)
               : build_.extract(valueOf(term.index), lane);
    position = advance(position, own, term);
  }
  if (!liveCount_ || lane == 0)
    return position;
  Value isLive =
      arith::CmpIOp::create(build_, arith::CmpIPredicate::slt, build_.index(lane), liveCount_);
  return build_.select(isLive, position, positionIn(address, 0, isStore));
}

bool KernelLowering::endsInPadding(const Address &address) {
  if (!mask_ || liveCount_ || address.terms.size() != 1 ||
      meaningOf(address.buffer).buffer.copies > 1 || address.isOpen() ||
      loop::isLong(address.buffer))
    return false;
  int64_t end = address.offset.typical + loop::ForOp::of(laneIndex_).getLength();
  return end == loop::sizeOf(address.buffer) &&
         end - liveLanes_ + lanes_ <= Places::roomOf(address.buffer);
}

Value KernelLowering::zeroDeadLanes(Value value) {
  return build_.select(mask_, value,
                       build_.identity(Combine::Add, mlir::getElementTypeOrSelf(value), lanes_));
}

void KernelLowering::prefetchNextBlock(const Address &packed, const LaneAddress &address) {
  // The doubles in a cache line, and as far ahead as the processor reads by itself.
  constexpr int64_t line = 8, readAhead = 16 * line;
  const loop::Count stride = *packed.strideAlong(loop::ForOp::of(laneIndex_));
  if (mask_ || !loop::isLong(packed.buffer) || stride.typical * lanes_ < readAhead)
    return;
  const Term block = address.terms.empty() ? Term{.stride = address.stride} : address.terms.front();
  const Position next = advance(address.first, lanes_, block);
  for (int64_t lane = 0; lane < lanes_; lane += line)
    build_.prefetch(next + lane);
}

Value KernelLowering::lower(loop::LoadOp load) {
  if (logarithmOf(load.getBuffer()))
    return productIn(load.getBuffer()).sum();
  LaneAddress address = resolve(Address::of(load), load.getPacked());
  mlir::Type type = load.getType();
  Value value;
  std::optional<Position> source;
  if (address.isUniform()) {
    value = build_.load(address.first, type, address.copies);
  } else if (address.isConsecutive() || load.getPacked()) {
    // A block of packed data, or several rows, would not fit the registers.
    const bool isBlock =
        load.getPacked() || (rows_ > 1 && load.getBuffer().getDefiningOp<loop::DataOp>());
    if (isBlock && firstReaders_.try_emplace(load.getBuffer(), load).first->second != load) {
      address.first = afresh(address.first);
      if (load.getPacked())
        prefetchNextBlock(Address::of(load), address);
    }
    // Packed data is made of whole blocks.
    value = endsInPadding(Address::of(load))
                ? zeroDeadLanes(build_.load(address.first, type, lanes_))
                : build_.load(address.first, type, lanes_, load.getPacked() ? Value() : mask_);
    source = address.first;
  } else {
    llvm::SmallVector<Value> elements(lanes_, build_.identity(Combine::Add, type, 1));
    for (int64_t lane = 0; lane < liveLanes_; ++lane)
      elements[lane] = build_.load(positionIn(address, lane, /*isStore=*/false), type, 1);
    value = build_.join(elements);
  }
  meaningOf(load).source = source;
  return value;
}

void KernelLowering::write(const Position &position, Value value, std::optional<Combine> combine,
                           int64_t width, Value mask) {
  if (combine) {
    Value total = build_.load(position, mlir::getElementTypeOrSelf(value), width, mask);
    for (int64_t first = 0; first < LaneBuilder::lanesOf(value); first += width)
      total = build_.combine(*combine, total, build_.extract(value, first, width));
    value = total;
  }
  build_.store(position, value, mask);
}

Value KernelLowering::lastLiveLane(Value value) {
  if (!liveCount_)
    return build_.extract(value, liveLanes_ - 1);
  return build_.extract(value, mlir::arith::SubIOp::create(build_, liveCount_, build_.index(1)));
}

void KernelLowering::lower(loop::StoreOp store) {
  LaneAddress address = resolve(Address::of(store));
  std::optional<Combine> combine = store.getCombine();
  Value value = build_.broadcast(valueOf(store.getValue()), lanes_);
  auto withoutDeadLanes = [&] {
    return build_.select(mask_, value,
                         build_.identity(*combine, store.getValue().getType(), lanes_));
  };
  if (address.isUniform()) {
    // The dead lanes of a local of one iteration are as dead as the value's.
    if (combine && mask_ &&
        (loop::isLogarithm(combine) || address.copies == 1 ||
         !loop::ForOp::of(laneIndex_).defines(store.getBuffer())))
      value = withoutDeadLanes();
    if (loop::isLogarithm(combine))
      return productIn(store.getBuffer()).multiply(value, !isNeverNegative(store.getValue()));
    if (address.copies == 1)
      value = combine ? build_.fold(*combine, value) : lastLiveLane(value);
    write(address.first, value, combine, address.copies);
  } else if (address.isConsecutive() && endsInPadding(Address::of(store))) {
    write(address.first, zeroDeadLanes(value), combine, lanes_);
  } else if (address.isConsecutive()) {
    write(address.first, value, combine, lanes_, mask_);
  } else {
    // Dead lanes write where the first does: nothing if they combine, and otherwise before it.
    if (liveCount_ && combine)
      value = withoutDeadLanes();
    for (int64_t i = 0; i < liveLanes_; ++i) {
      const int64_t lane = liveCount_ && !combine ? liveLanes_ - 1 - i : i;
      write(positionIn(address, lane, /*isStore=*/true), build_.extract(value, lane), combine, 1);
    }
  }
}

Value KernelLowering::lower(loop::FoldOp fold) {
  if (logarithmOf(fold.getBuffer()))
    return build_.fold(Combine::Add, productIn(fold.getBuffer()).sum());
  LaneAddress address = resolve(Address::of(fold));
  auto local = fold.getBuffer().getDefiningOp<loop::LocalOp>();
  return build_.fold(*local.getCombine(),
                     build_.load(address.first, fold.getType(), address.copies));
}

} // namespace ppl::codegen
