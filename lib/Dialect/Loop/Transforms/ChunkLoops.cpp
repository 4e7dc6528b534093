//   for %i < 1000000 { store %x, %sum[0] by add }
//     =>    for %c < 32 threads 2 {
//             %own = local for add
//             for %i < 1000000 chunked { store %x, %own[0] by add }
//             store (load %own[0]), %parts[%c]
//           }
//           for %c < 32 { store (load %parts[%c]), %sum[0] by add }

#include "Dialect/Loop/Transforms/Costs.h"
#include "Dialect/Loop/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace ppl::loop {

#define GEN_PASS_DEF_CHUNKLOOPS
#include "Dialect/Loop/Transforms/Passes.h.inc"

namespace {

namespace arith = mlir::arith;
using mlir::Value;

constexpr int64_t chunkCount = 32;
constexpr int64_t shortestChunked = 512;
/// The least work to chunk, in scalar instructions: the tens of microseconds that wake a thread.
constexpr double leastWork = 8e6;
/// The work that pays for clearing, copying and combining one element of a chunk's own sums.
constexpr double workPerOwnElement = 400;

double workOf(ForOp loop) {
  double iteration = 0;
  for (mlir::Operation &op : *loop.getBody())
    if (auto store = llvm::dyn_cast<StoreOp>(op))
      iteration += store.getCombine() ? 2 : 1;
    else if (auto inner = llvm::dyn_cast<ForOp>(op))
      iteration += workOf(inner);
    else
      iteration += static_cast<double>(instructionCount(&op));
  return static_cast<double>(loop.getExtent()) * iteration;
}

/// Whether no two iterations write the same element.
bool writeApart(llvm::ArrayRef<StoreOp> stores, ForOp loop) {
  return llvm::all_of(stores, [&](StoreOp store) {
    return llvm::is_contained(store.getIndices(), loop.getIndex()) &&
           (!store.getCombine() || stores.size() == 1);
  });
}

using Sums = llvm::MapVector<Value, llvm::SmallVector<StoreOp>>;

/// The sums that each chunk needs a private copy of, or nothing if the loop must stay whole.
std::optional<Sums> findSums(ForOp loop) {
  auto isStatic = [](LocalOp local) {
    return mlir::WalkResult(mlir::failure(exactSizeOf(local).isOpen()));
  };
  if (loop.walk(isStatic).wasInterrupted())
    return std::nullopt;
  Sums sums;
  loop.walk([&](StoreOp store) {
    if (!loop.defines(store.getBuffer()))
      sums[store.getBuffer()].push_back(store);
  });
  sums.remove_if([&](const auto &entry) { return writeApart(entry.second, loop); });
  double elements = 0;
  for (auto &[buffer, stores] : sums) {
    std::optional<Combine> combine = stores.front().getCombine();
    auto onlyCombines = [&](mlir::Operation *user) {
      auto store = llvm::dyn_cast<StoreOp>(user);
      return !loop->isAncestor(user) || (store && store.getCombine() == combine);
    };
    if (!combine || isLogarithm(combine) || exactSizeOf(buffer).isOpen() ||
        !llvm::all_of(buffer.getUsers(), onlyCombines))
      return std::nullopt;
    elements += static_cast<double>(sizeOf(buffer));
  }
  if (workOf(loop) < std::max(leastWork, elements * chunkCount * workPerOwnElement))
    return std::nullopt;
  return sums;
}

/// Hands the numbers that a loop takes from outside to its threads through memory.
void passNumbers(ForOp chunks) {
  llvm::SetVector<Value> numbers;
  chunks.walk([&](mlir::Operation *op) {
    for (Value operand : op->getOperands())
      if (!chunks.defines(operand) && !llvm::isa<mlir::MemRefType>(operand.getType()) &&
          !operand.getDefiningOp<arith::ConstantOp>())
        numbers.insert(operand);
  });
  mlir::Location location = chunks.getLoc();
  mlir::ImplicitLocOpBuilder before(location, chunks);
  auto inside = mlir::ImplicitLocOpBuilder::atBlockBegin(location, chunks.getBody());
  for (Value number : numbers) {
    bool isFlag = number.getType().isInteger(1);
    Value stored = isFlag ? arith::ExtUIOp::create(before, before.getI64Type(), number) : number;
    Address place{createLocal(before, location, stored.getType(), 1, std::nullopt), 0, {}};
    place.store(before, location, stored, std::nullopt);
    Value loaded = place.load(inside, location);
    if (isFlag)
      loaded = arith::TruncIOp::create(inside, number.getType(), loaded);
    number.replaceUsesWithIf(
        loaded, [&](mlir::OpOperand &use) { return chunks->isAncestor(use.getOwner()); });
  }
}

/// Copies or combines `size` consecutive elements.
void transfer(mlir::OpBuilder builder, mlir::Location location, Address from, Address to,
              int64_t size, std::optional<Combine> combine) {
  if (size > 1) {
    auto loop = ForOp::create(builder, location, size);
    builder.setInsertionPointToEnd(loop.getBody());
    from.terms.push_back({1, loop.getIndex()});
    to.terms.push_back({1, loop.getIndex()});
  }
  to.store(builder, location, from.load(builder, location), combine);
}

void chunk(ForOp loop, const Sums &sums, int threads) {
  mlir::Location location = loop.getLoc();
  mlir::OpBuilder builder(loop);
  auto chunks = ForOp::create(builder, location, chunkCount);
  chunks.setThreads(threads);
  loop->moveBefore(chunks.getBody(), chunks.getBody()->end());
  loop.setChunked(true);
  for (auto [buffer, stores] : sums) {
    mlir::Type element = stores.front().getValue().getType();
    std::optional<Combine> combine = stores.front().getCombine();
    int64_t size = sizeOf(buffer);
    builder.setInsertionPoint(chunks);
    Value parts = createLocal(builder, location, element, chunkCount * size, std::nullopt);
    builder.setInsertionPoint(loop);
    Value own = createLocal(builder, location, element, size, combine);
    for (StoreOp store : stores)
      store.getBufferMutable().assign(own);
    transfer(mlir::OpBuilder::atBlockEnd(chunks.getBody()), location, {own, 0, {}},
             {parts, 0, {{size, chunks.getIndex()}}}, size, std::nullopt);

    builder.setInsertionPointAfter(chunks);
    auto each = ForOp::create(builder, location, chunkCount);
    transfer(mlir::OpBuilder::atBlockEnd(each.getBody()), location,
             {parts, 0, {{size, each.getIndex()}}}, {buffer, 0, {}}, size, combine);
  }
  passNumbers(chunks);
}

struct ChunkLoopsPass : impl::ChunkLoopsBase<ChunkLoopsPass> {
  using Base::Base;

  void runOnOperation() override {
    if (threads < 0) {
      getOperation().emitError("the number of threads cannot be negative");
      return signalPassFailure();
    }
    for (KernelOp kernel : getOperation().getOps<KernelOp>())
      for (ForOp loop : llvm::to_vector(kernel.getOps<ForOp>()))
        if (!loop.getSequential() && !loop.getThreads() && !loop.isOpen() &&
            loop.getLength() >= shortestChunked)
          if (std::optional<Sums> sums = findSums(loop))
            chunk(loop, *sums, threads);
  }
};

} // namespace
} // namespace ppl::loop
