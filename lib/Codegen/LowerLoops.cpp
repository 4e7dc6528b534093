// A value is a vector if it depends on the index of a loop with lanes, and otherwise stays a
// scalar. What may follow the length of the data comes from a NumberTable.

#include "Codegen/LaneBuilder.h"
#include "Codegen/LogProduct.h"
#include "Codegen/Passes.h"
#include "Codegen/Places.h"
#include "Model/Abi.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace ppl::codegen {

#define GEN_PASS_DEF_LOWERLOOPS
#include "Codegen/Passes.h.inc"

namespace {

namespace arith = mlir::arith;
using loop::Address;
using loop::Combine;
using loop::logarithmOf;
using mlir::Value;
using ppl::detail::bufferAlignment;
using ppl::detail::longExtent;
using Role = NumberTable::Role;

/// A bare pointer needs a static size, and the true ones would tie the code to the data.
constexpr int64_t anySize = int64_t{1} << 48;

/// Whether its form shows that a real is NaN or at least zero.
bool isNeverNegative(Value value) {
  mlir::Operation *op = value.getDefiningOp();
  if (auto known = llvm::dyn_cast<arith::ConstantOp>(op))
    return !llvm::cast<mlir::FloatAttr>(known.getValue()).getValue().isNegative();
  if (llvm::isa<arith::MulFOp>(op) && op->getOperand(0) == op->getOperand(1))
    return true;
  if (llvm::isa<arith::SelectOp>(op))
    return llvm::all_of(op->getOperands().drop_front(), isNeverNegative);
  return llvm::isa<mlir::math::ExpOp>(op);
}

/// Writes one function: that of a kernel, or of the body of one of its loops with threads.
class KernelLowering {
public:
  KernelLowering(loop::KernelOp kernel, loop::Counts &numbers)
      : kernel_(kernel), build_(kernel.getLoc(), kernel), numbers_(numbers) {}

  void run() {
    openFunction(kernel_.getSymName(), {}, build_.getF64Type());
    lowerBlock(*kernel_.getBody());
    function_->setAttr(numbersAttribute, build_.getDenseI64ArrayAttr(loop::typicalOf(numbers_)));
    loop::noteCounts(function_, numbersAttribute, numbers_);
  }

private:
  struct LoopIndex {
    int64_t constant = 0;
    Value variable;
  };
  /// An index times a stride, which is a constant or, if it is large, an entry of the table.
  struct Term {
    int64_t stride = 0;
    Value largeStride;
    Value index;
  };
  /// An address in every lane: that of the first, and how the others differ from it.
  struct LaneAddress {
    bool isUniform() const { return stride == 0 && terms.empty(); }
    bool isConsecutive() const { return stride == 1 && terms.empty(); }

    Position first;
    int64_t copies = 1;
    int64_t stride = 0;
    /// The rest of what differs by lane. An index is a value of the kernel, or null for the lane.
    llvm::SmallVector<Term> terms;
  };

  /// What each value of the kernel is in the iteration that is being written.
  struct Meaning {
    Value value;
    Buffer buffer;
    LoopIndex index;
    /// Where a vector of consecutive elements was loaded from.
    std::optional<Position> source;
  };

  Meaning &meaningOf(Value value) {
    return meanings_[{value, abreast_ && abreast_.defines(value) ? row_ : 0}];
  }

  void openFunction(llvm::StringRef name, mlir::TypeRange more, mlir::TypeRange results) {
    llvm::SmallVector<mlir::Type> arguments(Numbers + 1,
                                            mlir::MemRefType::get({anySize}, build_.getF64Type()));
    llvm::append_range(arguments, more);
    function_ =
        mlir::func::FuncOp::create(build_, name, build_.getFunctionType(arguments, results));
    for (unsigned i = 0; i <= Numbers; ++i)
      function_.setArgAttr(i, "llvm.noalias", build_.getUnitAttr());
    build_.setEntry(function_.addEntryBlock());
    table_.emplace(kernel_, build_, function_.getArgument(Numbers), numbers_);
    places_.emplace(kernel_, build_, *table_, function_.getArguments());
  }

  void place(Value buffer) { meaningOf(buffer).buffer = places_->place(buffer, chunk_); }

  LogProduct productIn(Value buffer) {
    auto [start, copies] = meaningOf(buffer).buffer;
    return {build_, *logarithmOf(buffer), start, copies};
  }

  /// A literal is read where it is first needed, since it would hold a register from there on.
  Value valueOf(Value value) {
    auto known = value.getDefiningOp<mlir::arith::ConstantOp>();
    return known ? table_->literal(known.getValue()) : meaningOf(value).value;
  }

  void lowerBlock(mlir::Block &block) {
    for (mlir::Operation &op : block) {
      build_.setLoc(op.getLoc());
      if (auto loop = llvm::dyn_cast<loop::ForOp>(op))
        lower(loop);
      else
        for (row_ = 0; row_ < rows_; ++row_)
          lowerInRow(op);
    }
  }

  void lowerInRow(mlir::Operation &op) {
    llvm::TypeSwitch<mlir::Operation *>(&op)
        .Case<loop::DataOp, loop::InputOp, loop::OutputOp>([&](auto buffer) { place(buffer); })
        .Case([](arith::ConstantOp) {})
        .Case<loop::LocalOp, loop::StoreOp, loop::CallOp>([&](auto known) { lower(known); })
        .Case<loop::LoadOp, loop::FoldOp>([&](auto read) { define(read, lower(read)); })
        .Case([&](loop::ReturnOp result) {
          mlir::func::ReturnOp::create(build_, valueOf(result.getValue()));
        })
        .Default([&](mlir::Operation *) {
          auto operands =
              llvm::map_to_vector(op.getOperands(), [&](Value x) { return valueOf(x); });
          define(op.getResult(0), build_.elementwise(&op, operands));
        });
  }

  void define(Value value, Value lowered) { meaningOf(value).value = lowered; }

  void lower(loop::LocalOp local) {
    place(local);
    if (!local.getCombine())
      return;
    if (logarithmOf(local))
      return productIn(local).clear();
    auto [start, copies] = meaningOf(local).buffer;
    int64_t size = loop::sizeOf(local);
    int64_t lanes = local.getOffset() && size > 1 ? bufferAlignment : copies;
    Value identity = build_.identity(*local.getCombine(), local.getType().getElementType(), lanes);
    int64_t count = llvm::divideCeilSigned(size * copies, lanes);
    auto clear = [&](Value i) { build_.store(i ? build_.advance(start, i, 1) : start, identity); };
    if (!local.getOffset())
      for (int64_t i = 0; i < count; ++i)
        build_.store(start + i * lanes, identity);
    else if (loop::isLong(local))
      build_.repeatUntil(table_->index(Role::Room, loop::exactSizeOf(local) * copies), lanes,
                         clear);
    else
      build_.repeat(count, lanes, clear);
  }

  void iterate(loop::ForOp loop, int64_t constant, Value variable) {
    if (loop.getChunked())
      variable = build_.advance({{}, 0, variable}, chunk_, chunkLength(loop)).variable;
    for (row_ = 0; row_ < rows_; ++row_)
      meaningOf(loop.getIndex()).index = {constant + (loop == abreast_ ? row_ : 0), variable};
    lowerBlock(*loop.getBody());
  }

  Value chunkLength(loop::ForOp loop) { return table_->index(Role::Length, loop.getLength()); }

  /// The iterations that a long loop runs here, and null for a short one.
  Value countOf(loop::ForOp loop) {
    const loop::Count extent = loop.getExactExtent();
    if (!loop.getChunked())
      return extent.isOpen() || extent.typical >= longExtent ? table_->index(Role::Extent, extent)
                                                             : Value();
    Value end = table_->index(Role::Extent, extent);
    Value first = arith::MulIOp::create(build_, chunk_, chunkLength(loop));
    Value left = arith::SubIOp::create(build_, end, arith::MinSIOp::create(build_, first, end));
    return arith::MinSIOp::create(build_, left, chunkLength(loop));
  }

  mlir::func::FuncOp writeChunk(loop::ForOp loop) {
    auto position = std::distance(kernel_.getOps<loop::ForOp>().begin(),
                                  llvm::find(kernel_.getOps<loop::ForOp>(), loop));
    openFunction(kernel_.getSymName().str() + ".chunk" + std::to_string(position),
                 build_.getIndexType(), {});
    function_.setPrivate();
    function_->setAttr("llvm.linkage",
                       build_.getAttr<mlir::LLVM::LinkageAttr>(mlir::LLVM::Linkage::Internal));
    chunk_ = function_.getArguments().back();
    for (mlir::Operation &op : *kernel_.getBody())
      if (Places::isInMemory(&op) && llvm::any_of(op.getUsers(), [&](mlir::Operation *user) {
            return loop->isAncestor(user);
          }))
        place(op.getResult(0));
    iterate(loop, 0, chunk_);
    mlir::func::ReturnOp::create(build_);
    return function_;
  }

  void lowerWithThreads(loop::ForOp loop) {
    mlir::func::FuncOp body = KernelLowering(kernel_, numbers_).writeChunk(loop);
    llvm::SmallVector<Value> arguments{
        mlir::func::ConstantOp::create(build_, body.getFunctionType(), body.getSymName())};
    llvm::append_range(arguments, function_.getArguments());
    arguments.push_back(build_.index(loop.getLength()));
    arguments.push_back(table_->index(Role::Threads, static_cast<int64_t>(*loop.getThreads())));
    callRuntime("run_chunks", arguments);
  }

  void lowerAbreast(loop::ForOp loop, Value end) {
    auto count = static_cast<int64_t>(loop.getAbreast());
    abreast_ = loop;
    rows_ = count;
    auto step = [&](Value i) { iterate(loop, 0, i); };
    if (end) {
      Value left = arith::RemUIOp::create(build_, end, build_.index(count));
      Value whole = arith::SubIOp::create(build_, end, left);
      build_.repeatUntil(whole, count, step);
      rows_ = 1;
      build_.repeatUntil(left, 1, [&](Value i) { step(arith::AddIOp::create(build_, whole, i)); });
    } else {
      int64_t left = loop.getLength() % count;
      build_.repeat(loop.getLength() / count, count, step);
      rows_ = 1;
      build_.repeat(left, 1, [&](Value i) { iterate(loop, loop.getLength() - left, i); });
    }
    abreast_ = {};
  }

  void lower(loop::ForOp loop) {
    if (loop.getThreads())
      return lowerWithThreads(loop);
    auto extent = static_cast<int64_t>(loop.getExtent());
    if (loop.getLanes() == 1 && loop.getUnrolled()) {
      for (int64_t i = 0; i < extent; ++i)
        iterate(loop, i, {});
      return;
    }
    Value end = countOf(loop);
    if (loop.getAbreast() > 1)
      return lowerAbreast(loop, end);
    if (loop.getLanes() > 1)
      return lowerWithLanes(loop, end);
    auto step = [&](Value i) {
      if (!loop.getBackwards() || !i)
        return iterate(loop, 0, i);
      iterate(loop, end ? -1 : extent - 1, build_.advance({{}, 0, end}, i, -1).variable);
    };
    if (end)
      build_.repeatUntil(end, 1, step);
    else
      build_.repeat(extent, 1, step);
  }

  /// `end` is the extent of a long loop, and null for a short one.
  void lowerWithLanes(loop::ForOp loop, Value end) {
    auto extent = static_cast<int64_t>(loop.getExtent());
    laneIndex_ = loop.getIndex();
    lanes_ = liveLanes_ = static_cast<int64_t>(loop.getLanes());
    auto step = [&](Value i) { iterate(loop, 0, i); };
    if (end) {
      Value whole = arith::AndIOp::create(build_, end, build_.index(-lanes_));
      if (loop.getSpread())
        laneDistance_ = arith::DivUIOp::create(build_, whole, build_.index(lanes_));
      build_.repeatUntil(laneDistance_ ? laneDistance_ : whole, laneDistance_ ? 1 : lanes_, step);
      laneDistance_ = {};
      build_.when(arith::CmpIOp::create(build_, arith::CmpIPredicate::ne, whole, end), [&] {
        liveCount_ = arith::SubIOp::create(build_, end, whole);
        mask_ = build_.firstLanes(liveCount_, lanes_);
        step(whole);
      });
    } else {
      if (loop.getUnrolled())
        for (int64_t first = 0; first + lanes_ <= extent; first += lanes_)
          iterate(loop, first, {});
      else
        build_.repeat(extent / lanes_, lanes_, step);
      liveLanes_ = extent % lanes_;
      if (liveLanes_ > 0) {
        mask_ = build_.firstLanes(liveLanes_, lanes_);
        iterate(loop, extent - liveLanes_, {});
      }
    }
    laneIndex_ = mask_ = liveCount_ = {};
    lanes_ = liveLanes_ = 1;
  }

  Position advance(const Position &position, Value steps, const Term &term) {
    return term.largeStride ? build_.advance(position, steps, term.largeStride)
                            : build_.advance(position, steps, term.stride);
  }

  Position advance(const Position &position, int64_t steps, const Term &term) {
    return term.largeStride && steps != 0 ? build_.advance(position, term.largeStride, steps)
                                          : position + steps * term.stride;
  }

  LaneAddress resolve(const Address &address) {
    Buffer buffer = meaningOf(address.buffer).buffer;
    const bool isLong = loop::isLong(address.buffer);
    const loop::Count offset = address.offset * buffer.copies;
    LaneAddress result{offset.isOpen()
                           ? build_.advance(buffer.start, table_->index(Role::Offset, offset), 1)
                       : isLong ? table_->shift(buffer.start, address.buffer, offset.typical)
                                : buffer.start + offset.typical,
                       buffer.copies};
    for (auto [elements, index] : address.terms) {
      const loop::Count stride = elements * buffer.copies;
      Term term{.stride = stride.typical};
      if (stride.isOpen() || (isLong && table_->isLarge(elements.typical)))
        term.largeStride = table_->index(Role::Stride, stride);
      LoopIndex known =
          loop::ForOp::of(index) ? meaningOf(index).index : LoopIndex{0, valueOf(index)};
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

  /// The constant part of a lane's distance from the first.
  static int64_t distanceTo(const LaneAddress &address, int64_t lane) {
    return lane * address.stride + lane % address.copies;
  }

  /// The same place, by an offset of zero that LLVM cannot see through. It would otherwise keep
  /// what was read there before, and spill it.
  Position afresh(const Position &position) {
    return build_.advance(position, table_->index(Role::Zero, 0), 1);
  }

  Position positionIn(const LaneAddress &address, int64_t lane, bool isStore) {
    Position position = address.first + distanceTo(address, lane);
    for (const Term &term : address.terms) {
      if (!term.index) {
        position = advance(position, lane, term);
        continue;
      }
      // To load an index again is quicker than to take it out of a vector.
      std::optional<Position> source = meaningOf(term.index).source;
      Value own = source ? build_.load((isStore ? afresh(*source) : *source) + lane,
                                       term.index.getType(), 1)
                         : build_.extract(valueOf(term.index), lane);
      position = advance(position, own, term);
    }
    return position;
  }

  /// How far each lane is from `address.first`, as a vector. It may be anywhere in a dead lane.
  Value distances(const LaneAddress &address) {
    auto lanes = llvm::to_vector(llvm::seq(lanes_));
    Value total = build_.integers(
        llvm::map_to_vector(lanes, [&](int64_t lane) { return distanceTo(address, lane); }));
    for (const Term &term : address.terms) {
      Value stride = term.largeStride ? term.largeStride
                                      : build_.splat(build_.getI64IntegerAttr(term.stride), 1);
      Value steps = term.index ? valueOf(term.index) : build_.integers(lanes);
      total = build_.combine(Combine::Add, total,
                             build_.combine(Combine::Mul, steps, build_.integers(stride, lanes_)));
    }
    return total;
  }

  /// Whether the dead lanes of a consecutive access fall into the padding after its buffer. It then
  /// needs no mask, which would keep a load from taking its value from an earlier store.
  bool endsInPadding(const Address &address) {
    if (!mask_ || liveCount_ || !Places::isInMemory(address.buffer.getDefiningOp()) ||
        address.terms.size() != 1 || meaningOf(address.buffer).buffer.copies > 1 ||
        address.isOpen() || loop::isLong(address.buffer))
      return false;
    int64_t end = address.offset.typical + loop::ForOp::of(laneIndex_).getLength();
    return end == loop::sizeOf(address.buffer) &&
           end - liveLanes_ + lanes_ <= Places::roomOf(address.buffer);
  }

  Value zeroDeadLanes(Value value) {
    return build_.select(mask_, value,
                         build_.identity(Combine::Add, mlir::getElementTypeOrSelf(value), lanes_));
  }

  Value lower(loop::LoadOp load) {
    if (logarithmOf(load.getBuffer()))
      return productIn(load.getBuffer()).sum();
    LaneAddress address = resolve(Address::of(load));
    mlir::Type type = load.getType();
    Value value;
    std::optional<Position> source;
    if (address.isUniform()) {
      value = build_.load(address.first, type, address.copies);
    } else if (address.isConsecutive() || load.getPacked()) {
      if (load.getPacked() &&
          firstReaders_.try_emplace(load.getBuffer(), load).first->second != load)
        address.first = afresh(address.first);
      value = endsInPadding(Address::of(load))
                  ? zeroDeadLanes(build_.load(address.first, type, lanes_))
                  : build_.load(address.first, type, lanes_, mask_);
      source = address.first;
    } else if (liveCount_) {
      value = build_.gather(address.first, distances(address), type, mask_);
    } else {
      llvm::SmallVector<Value> elements(lanes_, build_.identity(Combine::Add, type, 1));
      for (int64_t lane = 0; lane < liveLanes_; ++lane)
        elements[lane] = build_.load(positionIn(address, lane, /*isStore=*/false), type, 1);
      value = build_.join(elements);
    }
    meaningOf(load).source = source;
    return value;
  }

  /// Writes consecutive elements. Lanes beyond the first `width` combine into those again.
  void write(const Position &position, Value value, std::optional<Combine> combine, int64_t width,
             Value mask = {}) {
    if (combine) {
      Value total = build_.load(position, mlir::getElementTypeOrSelf(value), width, mask);
      for (int64_t first = 0; first < LaneBuilder::lanesOf(value); first += width)
        total = build_.combine(*combine, total, build_.extract(value, first, width));
      value = total;
    }
    build_.store(position, value, mask);
  }

  Value lastLiveLane(Value value) {
    if (!liveCount_)
      return build_.extract(value, liveLanes_ - 1);
    return build_.extract(value, mlir::arith::SubIOp::create(build_, liveCount_, build_.index(1)));
  }

  /// A loop over the lanes, which finds their places and values on the stack.
  void scatterLiveLanes(const LaneAddress &address, Value value, std::optional<Combine> combine) {
    Position places = build_.slot(lanes_);
    Position values = build_.slot(lanes_);
    build_.store(places, distances(address));
    build_.store(values, value);
    build_.repeatUntil(liveCount_, 1, [&](Value lane) {
      Value distance = build_.load(build_.advance(places, lane, 1), build_.getI64Type(), 1);
      write(build_.advance(address.first, distance, 1),
            build_.load(build_.advance(values, lane, 1), mlir::getElementTypeOrSelf(value), 1),
            combine, 1);
    });
  }

  void lower(loop::StoreOp store) {
    LaneAddress address = resolve(Address::of(store));
    std::optional<Combine> combine = store.getCombine();
    Value value = build_.broadcast(valueOf(store.getValue()), lanes_);
    if (address.isUniform()) {
      if (combine && mask_)
        value = build_.select(mask_, value,
                              build_.identity(*combine, store.getValue().getType(), lanes_));
      if (loop::isLogarithm(combine))
        return productIn(store.getBuffer()).multiply(value, !isNeverNegative(store.getValue()));
      if (address.copies == 1)
        value = combine ? build_.fold(*combine, value) : lastLiveLane(value);
      write(address.first, value, combine, address.copies);
    } else if (address.isConsecutive() && endsInPadding(Address::of(store))) {
      write(address.first, zeroDeadLanes(value), combine, lanes_);
    } else if (address.isConsecutive()) {
      write(address.first, value, combine, lanes_, mask_);
    } else if (liveCount_) {
      scatterLiveLanes(address, value, combine);
    } else {
      for (int64_t lane = 0; lane < liveLanes_; ++lane)
        write(positionIn(address, lane, /*isStore=*/true), build_.extract(value, lane), combine, 1);
    }
  }

  Value lower(loop::FoldOp fold) {
    if (logarithmOf(fold.getBuffer()))
      return build_.fold(Combine::Add, productIn(fold.getBuffer()).sum());
    LaneAddress address = resolve(Address::of(fold));
    auto local = fold.getBuffer().getDefiningOp<loop::LocalOp>();
    return build_.fold(*local.getCombine(),
                       build_.load(address.first, fold.getType(), address.copies));
  }

  void lower(loop::CallOp call) {
    llvm::SmallVector<Value> arguments;
    for (Value buffer : call.getBuffers())
      arguments.push_back(build_.pointerTo(meaningOf(buffer).buffer.start));
    for (const loop::Count &size : loop::readCounts(call, "sizes", call.getSizes()))
      arguments.push_back(table_->integer(size));
    callRuntime(call.getCallee(), arguments);
  }

  void callRuntime(llvm::StringRef routine, llvm::ArrayRef<Value> arguments) {
    std::string name = "ppl_" + routine.str();
    auto callee = mlir::SymbolTable::lookupNearestSymbolFrom<mlir::func::FuncOp>(
        kernel_->getParentOp(), build_.getStringAttr(name));
    if (!callee) {
      mlir::OpBuilder::InsertionGuard guard(build_);
      build_.setInsertionPoint(function_);
      callee = mlir::func::FuncOp::create(
          build_, name, build_.getFunctionType(mlir::ValueRange(arguments).getTypes(), {}));
      callee.setPrivate();
    }
    mlir::func::CallOp::create(build_, callee, arguments);
  }

  loop::KernelOp kernel_;
  LaneBuilder build_;
  loop::Counts &numbers_;
  mlir::func::FuncOp function_;
  std::optional<NumberTable> table_;
  std::optional<Places> places_;
  /// By value and row.
  llvm::DenseMap<std::pair<Value, int64_t>, Meaning> meanings_;
  llvm::DenseMap<Value, loop::LoadOp> firstReaders_;
  /// In the body of a loop with threads, its index.
  Value chunk_;
  // The loop that runs abreast round the present op, if there is one. Each of the iterations that
  // are being written together is a row.
  loop::ForOp abreast_;
  int64_t rows_ = 1;
  int64_t row_ = 0;
  // Of the loop with lanes round the present op, if there is one.
  Value laneIndex_;
  int64_t lanes_ = 1;
  int64_t liveLanes_ = 1;
  /// How many iterations apart the lanes are, if they are spread.
  Value laneDistance_;
  /// Null unless some lanes are past the end.
  Value mask_;
  /// In the last iteration of a long loop, the number of live lanes, in place of `liveLanes_`.
  Value liveCount_;
};

struct LowerLoopsPass : impl::LowerLoopsBase<LowerLoopsPass> {
  void runOnOperation() override {
    for (auto kernel : llvm::make_early_inc_range(getOperation().getOps<loop::KernelOp>())) {
      if (!kernel.getPreparedSize() || !kernel.getScratchSize()) {
        kernel.emitError("the kernel's buffers have no places; run --ppl-plan-memory first");
        return signalPassFailure();
      }
      loop::Counts numbers;
      KernelLowering(kernel, numbers).run();
      kernel.erase();
    }
  }
};

} // namespace
} // namespace ppl::codegen
