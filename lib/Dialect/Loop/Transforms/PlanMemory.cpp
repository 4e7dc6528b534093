//   %t = loop.local : memref<100xf64>    =>    %t = loop.local at 104 : memref<100xf64>
//
// Short buffers come first, so that their offsets are the same for data of any length, and
// those of open sizes last.

#include "Dialect/Loop/IR/Ops.h"
#include "Dialect/Loop/Transforms/Passes.h"
#include "Model/Abi.h"

#include "llvm/ADT/TypeSwitch.h"

namespace ppl::loop {

#define GEN_PASS_DEF_PLANMEMORY
#include "Dialect/Loop/Transforms/Passes.h.inc"

namespace {

enum class Kind : uint8_t { Short, Long, Open };

Kind kindOf(mlir::Value buffer) {
  return exactSizeOf(buffer).isOpen() ? Kind::Open : isLong(buffer) ? Kind::Long : Kind::Short;
}

Count padded(const Count &size) {
  return size.divideCeil(ppl::detail::bufferAlignment) * ppl::detail::bufferAlignment;
}

/// Puts a buffer at `end`, and moves that past it.
template <class BufferOp>
void allocate(BufferOp buffer, Count &end, const Count &room) {
  buffer.setOffset(end.typical);
  noteCounts(buffer, "offset", end);
  end = end + room;
}

/// The space for a local, with a copy for each lane and for each chunk.
Count roomOf(LocalOp local) {
  const Count size = padded(exactSizeOf(local) * static_cast<int64_t>(local.getLanes()));
  ForOp chunks = threadedLoopRound(local);
  return chunks ? size * chunks.getLength() : size;
}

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
         sizeOf(local) <= 64 && kindOf(local) != Kind::Open && !hasOpenUse(local);
}

/// The last op of a local's block that uses it, or null.
mlir::Operation *lastUseOf(LocalOp local) {
  mlir::Operation *last = nullptr;
  for (mlir::Operation *user : local->getUsers())
    if (user = local->getBlock()->findAncestorOpInBlock(*user);
        !last || last->isBeforeInBlock(user))
      last = user;
  return last;
}

/// Places the locals of one kind in a block from `end` on, and returns the most space that is ever
/// in use. What is local to a loop is free again after it, unless its size is open. After its last
/// use, a long local leaves its place to one of the same size, which then finds it in the cache.
Count placeLocals(mlir::Block &block, Count end, Kind kind) {
  int64_t peak = 0;
  llvm::DenseMap<mlir::Operation *, llvm::SmallVector<LocalOp>> ending;
  // The offsets of free places, by their room.
  llvm::DenseMap<int64_t, llvm::SmallVector<uint64_t>> free;
  for (mlir::Operation &op : block) {
    if (auto local = llvm::dyn_cast<LocalOp>(op);
        local && kindOf(local) == kind && !fitsRegisters(local)) {
      const Count room = roomOf(local);
      if (llvm::SmallVector<uint64_t> &places = free[room.typical]; places.empty())
        allocate(local, end, room);
      else
        local.setOffset(places.pop_back_val());
      if (kind == Kind::Long)
        ending[lastUseOf(local)].push_back(local);
    }
    for (LocalOp done : ending.lookup(&op))
      free[roomOf(done).typical].push_back(*done.getOffset());
    if (auto loop = llvm::dyn_cast<ForOp>(op); loop && kind == Kind::Open)
      end = placeLocals(*loop.getBody(), end, kind);
    else if (loop)
      peak = std::max(peak, placeLocals(*loop.getBody(), end, kind).typical);
  }
  return end.typical < peak ? peak : end;
}

struct PlanMemoryPass : impl::PlanMemoryBase<PlanMemoryPass> {
  void runOnOperation() override {
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      Count prepared;
      Count scratch;
      for (Kind kind : {Kind::Short, Kind::Long, Kind::Open}) {
        for (DataOp data : kernel.getOps<DataOp>())
          if (kindOf(data) == kind)
            allocate(data, prepared, padded(exactSizeOf(data)));
        scratch = placeLocals(*kernel.getBody(), scratch, kind);
      }
      noteCounts(kernel, "prepared", prepared);
      noteCounts(kernel, "scratch", scratch);
      kernel.setPreparedSize(prepared.typical);
      kernel.setScratchSize(scratch.typical);
    }
  }
};

} // namespace
} // namespace ppl::loop
