//   %t = loop.local : memref<100xf64>    =>    %t = loop.local at 104 : memref<100xf64>
//
// Short buffers come first, so that their offsets are the same for data of any length.

#include "Dialect/Loop/IR/Ops.h"
#include "Dialect/Loop/Transforms/Passes.h"
#include "Model/Abi.h"

#include "llvm/ADT/TypeSwitch.h"

namespace ppl::loop {

#define GEN_PASS_DEF_PLANMEMORY
#include "Dialect/Loop/Transforms/Passes.h.inc"

namespace {

/// Moves `end` past a new buffer, and returns where that starts.
int64_t allocate(int64_t &end, int64_t size) {
  return std::exchange(end, end + llvm::alignTo(size, ppl::detail::bufferAlignment));
}

/// Each lane has a copy, and so has each chunk.
int64_t roomOf(LocalOp local) {
  auto size = static_cast<int64_t>(
      llvm::alignTo(sizeOf(local) * local.getLanes(), ppl::detail::bufferAlignment));
  ForOp chunks = threadedLoopRound(local);
  return chunks ? size * chunks.getLength() : size;
}

bool isLong(mlir::Value buffer) { return sizeOf(buffer) >= ppl::detail::longExtent; }

/// Whether every use names its element by a constant, once small loops are unrolled.
bool fitsRegisters(LocalOp local) {
  auto isUnrolled = [](mlir::Value index) {
    return ForOp::of(index) && ForOp::of(index).getUnrolled();
  };
  return llvm::all_of(local->getUsers(),
                      [&](mlir::Operation *user) {
                        return threadedLoopRound(user) == threadedLoopRound(local) &&
                               llvm::TypeSwitch<mlir::Operation *, bool>(user)
                                   .Case<LoadOp, StoreOp, FoldOp>([&](auto access) {
                                     return llvm::all_of(access.getIndices(), isUnrolled);
                                   })
                                   .Default(false);
                      }) &&
         sizeOf(local) <= 64;
}

/// Places the long, or the short, locals of a block from `end` on, and returns the most space that
/// is ever in use. What is local to a loop is free again after it.
int64_t placeLocals(mlir::Block &block, int64_t end, bool longOnes) {
  int64_t peak = end;
  for (mlir::Operation &op : block) {
    if (auto local = llvm::dyn_cast<LocalOp>(op);
        local && isLong(local) == longOnes && !fitsRegisters(local))
      local.setOffset(allocate(end, roomOf(local)));
    auto loop = llvm::dyn_cast<ForOp>(op);
    peak = std::max(peak, loop ? placeLocals(*loop.getBody(), end, longOnes) : end);
  }
  return peak;
}

struct PlanMemoryPass : impl::PlanMemoryBase<PlanMemoryPass> {
  void runOnOperation() override {
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      int64_t prepared = 0;
      int64_t scratch = 0;
      for (bool longOnes : {false, true}) {
        for (DataOp data : kernel.getOps<DataOp>())
          if (isLong(data) == longOnes)
            data.setOffset(allocate(prepared, sizeOf(data)));
        scratch = placeLocals(*kernel.getBody(), scratch, longOnes);
      }
      kernel.setPreparedSize(prepared);
      kernel.setScratchSize(scratch);
    }
  }
};

} // namespace
} // namespace ppl::loop
