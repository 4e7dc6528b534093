// Functions, loops and calls. See KernelLowering.h.

#include "Codegen/KernelLowering.h"
#include "Codegen/Passes.h"
#include "Model/Abi.h"
#include "Tensor/Graph/Primitive.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace ppl::codegen {

#define GEN_PASS_DEF_LOWERLOOPS
#include "Codegen/Passes.h.inc"

namespace arith = mlir::arith;
using loop::logarithmOf;
using mlir::Value;
using ppl::detail::bufferAlignment;
using ppl::detail::longExtent;

/// A bare pointer needs a static size, and the true ones would tie the code to the data.
static constexpr int64_t anySize = int64_t{1} << 48;

void KernelLowering::run() {
  openFunction(kernel_.getSymName(), {}, build_.getF64Type());
  lowerBlock(*kernel_.getBody());
  function_->setAttr(numbersAttribute, build_.getDenseI64ArrayAttr(loop::typicalOf(numbers_)));
  loop::noteCounts(function_, numbersAttribute, numbers_);
}

KernelLowering::Meaning &KernelLowering::meaningOf(Value value) {
  return meanings_[{value, abreast_ && abreast_.defines(value) ? row_ : 0}];
}

void KernelLowering::openFunction(llvm::StringRef name, mlir::TypeRange more,
                                  mlir::TypeRange results) {
  llvm::SmallVector<mlir::Type> arguments(Numbers + 1,
                                          mlir::MemRefType::get({anySize}, build_.getF64Type()));
  llvm::append_range(arguments, more);
  function_ = mlir::func::FuncOp::create(build_, name, build_.getFunctionType(arguments, results));
  for (unsigned i = 0; i <= Numbers; ++i)
    function_.setArgAttr(i, "llvm.noalias", build_.getUnitAttr());
  build_.setEntry(function_.addEntryBlock());
  table_.emplace(kernel_, build_, function_.getArgument(Numbers), numbers_);
  places_.emplace(kernel_, build_, *table_, function_.getArguments());
}

LogProduct KernelLowering::productIn(Value buffer) {
  auto [start, copies] = meaningOf(buffer).buffer;
  return {build_, *logarithmOf(buffer), start, copies, copiesInUse(copies)};
}

Value KernelLowering::valueOf(Value value) {
  auto known = value.getDefiningOp<mlir::arith::ConstantOp>();
  return known ? table_->literal(known.getValue()) : meaningOf(value).value;
}

void KernelLowering::lowerBlock(mlir::Block &block) {
  for (mlir::Operation &op : block) {
    build_.setLoc(op.getLoc());
    if (auto loop = llvm::dyn_cast<loop::ForOp>(op))
      lower(loop);
    else
      for (row_ = 0; row_ < rows_; ++row_)
        lowerInRow(op);
  }
}

void KernelLowering::lowerInRow(mlir::Operation &op) {
  llvm::TypeSwitch<mlir::Operation *>(&op)
      .Case<loop::DataOp, loop::InputOp, loop::OutputOp>([&](auto buffer) { place(buffer); })
      .Case([](arith::ConstantOp) {})
      .Case<loop::LocalOp, loop::StoreOp, loop::CallOp>([&](auto known) { lower(known); })
      .Case<loop::LoadOp, loop::FoldOp>([&](auto read) { define(read, lower(read)); })
      .Case([&](loop::ReturnOp result) {
        mlir::func::ReturnOp::create(build_, valueOf(result.getValue()));
      })
      .Default([&](mlir::Operation *) {
        auto operands = llvm::map_to_vector(op.getOperands(), [&](Value x) { return valueOf(x); });
        define(op.getResult(0), build_.elementwise(&op, operands));
      });
}

void KernelLowering::lower(loop::LocalOp local) {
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
    build_.repeatUntil(table_->index(Role::Room, loop::exactSizeOf(local) * copies), lanes, clear);
  else
    build_.repeat(count, lanes, clear);
}

void KernelLowering::iterate(loop::ForOp loop, int64_t constant, Value variable) {
  if (loop.getChunked())
    variable = build_.advance({{}, 0, variable}, chunk_, chunkLength(loop)).variable;
  for (row_ = 0; row_ < rows_; ++row_)
    meaningOf(loop.getIndex()).index = {constant + (loop == abreast_ ? row_ : 0), variable};
  lowerBlock(*loop.getBody());
}

Value KernelLowering::countOf(loop::ForOp loop) {
  const loop::Count extent = loop.getExactExtent();
  if (!loop.getChunked())
    return extent.isOpen() || extent.typical >= longExtent ? table_->index(Role::Extent, extent)
                                                           : Value();
  Value end = table_->index(Role::Extent, extent);
  Value first = arith::MulIOp::create(build_, chunk_, chunkLength(loop));
  Value left = arith::SubIOp::create(build_, end, arith::MinSIOp::create(build_, first, end));
  return arith::MinSIOp::create(build_, left, chunkLength(loop));
}

mlir::func::FuncOp KernelLowering::writeChunk(loop::ForOp loop) {
  auto position = std::distance(kernel_.getOps<loop::ForOp>().begin(),
                                llvm::find(kernel_.getOps<loop::ForOp>(), loop));
  openFunction(kernel_.getSymName().str() + ".chunk" + std::to_string(position),
               build_.getIndexType(), {});
  function_.setPrivate();
  function_->setAttr("llvm.linkage",
                     build_.getAttr<mlir::LLVM::LinkageAttr>(mlir::LLVM::Linkage::Internal));
  chunk_ = function_.getArguments().back();
  for (mlir::Operation &op : *kernel_.getBody())
    if (Places::isInMemory(&op) &&
        llvm::any_of(op.getUsers(), [&](mlir::Operation *user) { return loop->isAncestor(user); }))
      place(op.getResult(0));
  iterate(loop, 0, chunk_);
  mlir::func::ReturnOp::create(build_);
  return function_;
}

void KernelLowering::lowerWithThreads(loop::ForOp loop) {
  mlir::func::FuncOp body = KernelLowering(kernel_, numbers_).writeChunk(loop);
  llvm::SmallVector<Value> arguments{
      mlir::func::ConstantOp::create(build_, body.getFunctionType(), body.getSymName())};
  llvm::append_range(arguments, function_.getArguments());
  arguments.push_back(build_.index(loop.getLength()));
  arguments.push_back(table_->index(Role::Threads, static_cast<int64_t>(*loop.getThreads())));
  callRuntime("run_chunks", arguments);
}

void KernelLowering::lowerAbreast(loop::ForOp loop, Value end) {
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

Value KernelLowering::flagsIn(Value buffer) {
  Value flags;
  for (row_ = 0; row_ < rows_; ++row_) {
    const auto [start, copies] = meaningOf(buffer).buffer;
    const Value own = build_.load(start, build_.getI64Type(), copiesInUse(copies));
    flags = flags ? build_.combine(Combine::Max, flags, own) : own;
  }
  return mask_ && LaneBuilder::lanesOf(flags) > 1 ? zeroDeadLanes(flags) : flags;
}

void KernelLowering::lower(loop::ForOp loop) {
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
  if (loop.getSequential() && lanes_ > 1)
    kernel_->getParentOp()->setAttr(seriesAttribute, build_.getUnitAttr());
  auto step = [&](Value i) {
    if (!loop.getBackwards() || !i)
      return iterate(loop, 0, i);
    iterate(loop, end ? -1 : extent - 1, build_.advance({{}, 0, end}, i, -1).variable);
  };
  if (Value condition = loop.getCondition())
    build_.repeatWhile(end ? end : build_.index(extent), [&] { return flagsIn(condition); }, step);
  else if (end)
    build_.repeatUntil(end, 1, step);
  else
    build_.repeat(extent, 1, step);
}

KernelLowering::LoopIndex KernelLowering::lowerWholeVectors(loop::ForOp loop, Value end) {
  auto extent = static_cast<int64_t>(loop.getExtent());
  auto step = [&](Value i) { iterate(loop, 0, i); };
  if (end) {
    Value count = arith::DivUIOp::create(build_, end, build_.index(lanes_));
    Value whole = arith::MulIOp::create(build_, count, build_.index(lanes_));
    laneDistance_ = loop.getSpread() ? count : Value();
    build_.repeatUntil(laneDistance_ ? count : whole, laneDistance_ ? 1 : lanes_, step);
    laneDistance_ = {};
    return {0, whole};
  }
  if (loop.getUnrolled())
    for (int64_t first = 0; first + lanes_ <= extent; first += lanes_)
      iterate(loop, first, {});
  else
    build_.repeat(extent / lanes_, lanes_, step);
  return {extent - extent % lanes_, {}};
}

void KernelLowering::lowerWithLanes(loop::ForOp loop, Value end) {
  laneIndex_ = loop.getIndex();
  lanes_ = liveLanes_ = static_cast<int64_t>(loop.getLanes());
  const LoopIndex rest = loop.getMasked() ? LoopIndex() : lowerWholeVectors(loop, end);
  lanes_ = liveLanes_ = static_cast<int64_t>(loop.getTail().value_or(lanes_));
  const int64_t left = static_cast<int64_t>(loop.getExtent()) - rest.constant;
  if (end || left > lanes_) {
    Value count = rest.variable ? arith::SubIOp::create(build_, end, rest.variable)
                  : end         ? end
                                : build_.index(left);
    build_.repeatUntil(count, lanes_, [&](Value i) {
      liveCount_ = arith::MinSIOp::create(build_, arith::SubIOp::create(build_, count, i),
                                          build_.index(lanes_));
      mask_ = build_.firstLanes(liveCount_, lanes_);
      withinBlock_ = loop.getMasked() ? Value() : i;
      iterate(loop, rest.constant, build_.advance({{}, 0, rest.variable}, i, 1).variable);
    });
  } else if (left > 0) {
    liveLanes_ = left;
    mask_ = left < lanes_ ? build_.firstLanes(left, lanes_) : Value();
    iterate(loop, rest.constant, {});
  }
  laneIndex_ = mask_ = liveCount_ = withinBlock_ = {};
  lanes_ = liveLanes_ = 1;
}

void KernelLowering::lower(loop::CallOp call) {
  llvm::SmallVector<Value> arrays, sizes;
  for (Value buffer : call.getBuffers())
    arrays.push_back(build_.addressOf(meaningOf(buffer).buffer.start));
  for (const loop::Count &size : loop::readCounts(call, "sizes", call.getSizes()))
    sizes.push_back(table_->integer(size));
  const int64_t number = ppl::detail::findPrimitive(call.getCallee())->number();
  callRuntime("kernel", {build_.splat(build_.getI64IntegerAttr(number), 1), build_.listOf(arrays),
                         build_.listOf(sizes)});
}

void KernelLowering::callRuntime(llvm::StringRef routine, llvm::ArrayRef<Value> arguments) {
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

namespace {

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
