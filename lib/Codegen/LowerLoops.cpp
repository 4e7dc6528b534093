// A value is a vector if it depends on the index of a loop with lanes, and otherwise stays a
// scalar.

#include "Codegen/LaneBuilder.h"
#include "Codegen/Passes.h"
#include "Model/Abi.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "llvm/ADT/TypeSwitch.h"

namespace ppl::codegen {

#define GEN_PASS_DEF_LOWERLOOPS
#include "Codegen/Passes.h.inc"

namespace {

using loop::Address;
using loop::Combine;
using mlir::Value;

class KernelLowering {
public:
  explicit KernelLowering(loop::KernelOp kernel)
      : kernel_(kernel), build_(kernel.getLoc(), kernel) {}

  void run() {
    llvm::SmallVector<mlir::Type> arguments;
    for (uint64_t size : {*kernel_.getPreparedSize(), *kernel_.getScratchSize(),
                          kernel_.getInputSize(), kernel_.getOutputSize()})
      arguments.push_back(memoryType(static_cast<int64_t>(size)));
    function_ = mlir::func::FuncOp::create(build_, kernel_.getSymName(),
                                           build_.getFunctionType(arguments, build_.getF64Type()));
    for (unsigned i = 0; i < arguments.size(); ++i)
      function_.setArgAttr(i, "llvm.noalias", build_.getUnitAttr());
    build_.setEntry(function_.addEntryBlock());
    lowerBlock(*kernel_.getBody());
  }

private:
  enum Argument : uint8_t { Prepared, Scratch, Inputs, Outputs };

  struct Buffer {
    Position start;
    /// The copies of each element, which lie side by side.
    int64_t copies = 1;
  };
  struct LoopIndex {
    int64_t constant = 0;
    Value variable;
  };
  /// An address in every lane: that of the first, and how the others differ from it.
  struct LaneAddress {
    bool isUniform() const { return stride == 0 && indices.empty(); }

    Position first;
    int64_t copies = 1;
    int64_t stride = 0;
    /// Computed indices that differ by lane, as values of the kernel, with their strides.
    llvm::SmallVector<Address::Term> indices;
  };

  mlir::MemRefType memoryType(int64_t size) {
    return mlir::MemRefType::get({std::max<int64_t>(size, 1)}, build_.getF64Type());
  }

  void place(Value buffer, Argument argument, uint64_t offset, int64_t copies = 1) {
    buffers_[buffer] = {{function_.getArgument(argument), static_cast<int64_t>(offset), {}},
                        copies};
  }

  void lowerBlock(mlir::Block &block) {
    for (mlir::Operation &op : block) {
      build_.setLoc(op.getLoc());
      llvm::TypeSwitch<mlir::Operation *>(&op)
          .Case([&](loop::DataOp data) { place(data, Prepared, data.getOffset().value_or(0)); })
          .Case([&](loop::InputOp input) { place(input, Inputs, input.getOffset()); })
          .Case([&](loop::OutputOp output) { place(output, Outputs, output.getOffset()); })
          .Case<loop::LocalOp, loop::ForOp, loop::LoadOp, loop::StoreOp, loop::FoldOp,
                loop::CallOp>([&](auto known) { lower(known); })
          .Case([&](loop::ReturnOp result) {
            mlir::func::ReturnOp::create(build_, values_.lookup(result.getValue()));
          })
          .Default([&](mlir::Operation *) {
            auto operands =
                llvm::map_to_vector(op.getOperands(), [&](Value x) { return values_.lookup(x); });
            values_[op.getResult(0)] = build_.elementwise(&op, operands);
          });
    }
  }

  void lower(loop::LocalOp local) {
    auto copies = static_cast<int64_t>(local.getLanes());
    int64_t size = loop::sizeOf(local);
    if (local.getOffset()) {
      place(local, Scratch, *local.getOffset(), copies);
    } else {
      mlir::OpBuilder::InsertionGuard guard(build_);
      build_.setInsertionPointToStart(&function_.front());
      Value slot = mlir::memref::AllocaOp::create(build_, memoryType(size * copies));
      buffers_[local] = {{slot, 0, {}}, copies};
    }
    if (!local.getCombine())
      return;

    Position start = buffers_[local].start;
    int64_t lanes = local.getOffset() && size > 1 ? ppl::detail::bufferAlignment : copies;
    Value identity = build_.identity(*local.getCombine(), local.getType().getElementType(), lanes);
    int64_t count = llvm::divideCeilSigned(size * copies, lanes);
    if (!local.getOffset())
      for (int64_t i = 0; i < count; ++i)
        build_.store(start + i * lanes, identity);
    else
      build_.repeat(count, lanes,
                    [&](Value i) { build_.store({start.memory, start.constant, i}, identity); });
  }

  void lower(loop::ForOp loop) {
    auto extent = static_cast<int64_t>(loop.getExtent());
    auto lanes = static_cast<int64_t>(loop.getLanes());
    auto iterate = [&](int64_t constant, Value variable) {
      indices_[loop.getIndex()] = {constant, variable};
      lowerBlock(*loop.getBody());
    };
    if (lanes == 1 && loop.getUnrolled()) {
      for (int64_t i = 0; i < extent; ++i)
        iterate(i, {});
      return;
    }
    if (loop.getBackwards())
      return build_.repeat(extent, 1, [&](Value i) {
        iterate(extent - 1, i ? build_.advance({}, i, -1).variable : i);
      });
    if (lanes == 1)
      return build_.repeat(extent, 1, [&](Value i) { iterate(0, i); });

    laneIndex_ = loop.getIndex();
    lanes_ = liveLanes_ = lanes;
    build_.repeat(extent / lanes, lanes, [&](Value i) { iterate(0, i); });
    liveLanes_ = extent % lanes;
    if (liveLanes_ > 0) {
      mask_ = build_.firstLanes(liveLanes_, lanes);
      iterate(extent - liveLanes_, {});
    }
    laneIndex_ = mask_ = {};
    lanes_ = liveLanes_ = 1;
  }

  LaneAddress resolve(const Address &address) {
    const Buffer &buffer = buffers_.at(address.buffer);
    LaneAddress result{buffer.start + address.offset * buffer.copies, buffer.copies};
    for (auto [elements, index] : address.terms) {
      int64_t stride = elements * buffer.copies;
      LoopIndex known =
          loop::ForOp::of(index) ? indices_.at(index) : LoopIndex{0, values_.lookup(index)};
      result.first.constant += stride * known.constant;
      if (known.variable && LaneBuilder::lanesOf(known.variable) > 1)
        result.indices.push_back({stride, index});
      else if (known.variable)
        result.first = build_.advance(result.first, known.variable, stride);
      if (index == laneIndex_)
        result.stride += stride;
    }
    return result;
  }

  Position positionIn(const LaneAddress &address, int64_t lane) {
    Position position = address.first + (lane * address.stride + lane % address.copies);
    for (auto [stride, index] : address.indices) {
      // To load an index again is quicker than to take it out of a vector.
      auto source = sources_.find(index);
      Value own = source != sources_.end() ? build_.load(source->second + lane, index.getType(), 1)
                                           : build_.extract(values_.lookup(index), lane);
      position = build_.advance(position, own, stride);
    }
    return position;
  }

  void lower(loop::LoadOp load) {
    LaneAddress address = resolve(Address::of(load));
    mlir::Type type = load.getType();
    Value value;
    if (address.isUniform()) {
      value = build_.load(address.first, type, address.copies);
    } else if (address.indices.empty() && (address.stride == 1 || load.getPacked())) {
      value = build_.load(address.first, type, lanes_, mask_);
      sources_[load] = address.first;
      if (load.getPrefetch() && !mask_)
        for (int64_t lane = 0; lane < lanes_; lane += ppl::detail::bufferAlignment)
          build_.prefetch(address.first + (static_cast<int64_t>(*load.getPrefetch()) + lane));
    } else {
      llvm::SmallVector<Value> elements(lanes_, build_.identity(Combine::Add, type, 1));
      for (int64_t lane = 0; lane < liveLanes_; ++lane)
        elements[lane] = build_.load(positionIn(address, lane), type, 1);
      value = build_.join(elements);
    }
    values_[load] = value;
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

  void lower(loop::StoreOp store) {
    LaneAddress address = resolve(Address::of(store));
    std::optional<Combine> combine = store.getCombine();
    Value value = build_.broadcast(values_.lookup(store.getValue()), lanes_);
    if (address.isUniform()) {
      if (combine && mask_)
        value = build_.select(mask_, value,
                              build_.identity(*combine, store.getValue().getType(), lanes_));
      if (address.copies == 1)
        value = combine ? build_.fold(*combine, value) : build_.extract(value, liveLanes_ - 1);
      write(address.first, value, combine, address.copies);
    } else if (address.indices.empty() && address.stride == 1) {
      write(address.first, value, combine, lanes_, mask_);
    } else {
      for (int64_t lane = 0; lane < liveLanes_; ++lane)
        write(positionIn(address, lane), build_.extract(value, lane), combine, 1);
    }
  }

  void lower(loop::FoldOp fold) {
    LaneAddress address = resolve(Address::of(fold));
    auto local = fold.getBuffer().getDefiningOp<loop::LocalOp>();
    values_[fold] = build_.fold(*local.getCombine(),
                                build_.load(address.first, fold.getType(), address.copies));
  }

  void lower(loop::CallOp call) {
    llvm::SmallVector<Value> arguments;
    for (Value buffer : call.getBuffers())
      arguments.push_back(build_.pointerTo(buffers_.at(buffer).start));
    for (int64_t size : call.getSizes())
      arguments.push_back(build_.splat(build_.getI64IntegerAttr(size), 1));
    std::string name = "ppl_" + call.getCallee().str();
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
  mlir::func::FuncOp function_;
  // What each value of the kernel is in the iteration that is being written.
  llvm::DenseMap<Value, Value> values_;
  llvm::DenseMap<Value, Buffer> buffers_;
  llvm::DenseMap<Value, LoopIndex> indices_;
  /// Where a vector of consecutive elements was loaded from.
  llvm::DenseMap<Value, Position> sources_;
  // Of the loop with lanes round the present op, if there is one.
  Value laneIndex_;
  int64_t lanes_ = 1;
  int64_t liveLanes_ = 1;
  /// Null unless some lanes are past the end.
  Value mask_;
};

struct LowerLoopsPass : impl::LowerLoopsBase<LowerLoopsPass> {
  void runOnOperation() override {
    for (auto kernel : llvm::make_early_inc_range(getOperation().getOps<loop::KernelOp>())) {
      if (!kernel.getPreparedSize() || !kernel.getScratchSize()) {
        kernel.emitError("the kernel's buffers have no places; run --ppl-plan-memory first");
        return signalPassFailure();
      }
      KernelLowering(kernel).run();
      kernel.erase();
    }
  }
};

} // namespace
} // namespace ppl::codegen
