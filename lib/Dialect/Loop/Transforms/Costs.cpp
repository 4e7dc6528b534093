#include "Dialect/Loop/Transforms/Costs.h"

#include "Dialect/PPL/IR/Conversions.h"
#include "Tensor/Graph/Primitive.h"

namespace ppl::loop {

namespace {

/// The largest accumulator, and the largest that stays in cache: 256 KiB and 32 KiB at eight lanes.
constexpr int64_t largestAccumulator = 4096;
constexpr int64_t largestCachedAccumulator = 512;
/// The cost of clearing an accumulator and folding its lanes.
constexpr double accumulatorOverhead = 8;
/// That cost for each element of an array of accumulators, which goes through memory.
constexpr double elementOverhead = 24;
/// A table of sums is worth a copy for each lane if it has this many rows for each element.
constexpr int64_t rowsPerTableElement = 16;

/// A gather or a scatter is a few instructions for each lane.
constexpr int64_t indexedAccessSize = 16;

bool hasComputedIndex(mlir::Operation *op) {
  auto isComputed = [](mlir::Value index) { return !ForOp::of(index); };
  if (auto load = llvm::dyn_cast<LoadOp>(op))
    return llvm::any_of(load.getIndices(), isComputed);
  auto store = llvm::dyn_cast<StoreOp>(op);
  return store && llvm::any_of(store.getIndices(), isComputed);
}

double accessCost(const Address &address, ForOp loop, int64_t lanes) {
  std::optional<Count> stride = address.strideAlong(loop);
  bool contiguous = stride && (stride->typical <= 1 || address.buffer.getDefiningOp<DataOp>());
  return contiguous ? 1 : 1.5 * static_cast<double>(lanes);
}

double storeCost(StoreOp store, ForOp loop, int64_t lanes, double &overhead) {
  Address address = Address::of(store);
  double cost = accessCost(address, loop, lanes) * (store.getCombine() ? 2 : 1);
  if (address.strideAlong(loop) != 0 || loop.defines(address.buffer))
    return cost;
  std::optional<int64_t> size = laneAccumulatorSize(store, loop);
  if (!size)
    return accumulatorOverhead;
  overhead += *size == 1 ? accumulatorOverhead : elementOverhead * static_cast<double>(*size);
  return *size > largestCachedAccumulator ? 3 * cost : cost;
}

double iterationCost(ForOp inner, ForOp loop, int64_t lanes, double &overhead) {
  double cost = 0;
  for (mlir::Operation &op : *inner.getBody()) {
    if (auto nested = llvm::dyn_cast<ForOp>(op))
      cost +=
          static_cast<double>(nested.getExtent()) * iterationCost(nested, loop, lanes, overhead);
    else if (auto load = llvm::dyn_cast<LoadOp>(op))
      cost += accessCost(Address::of(load), loop, lanes);
    else if (auto store = llvm::dyn_cast<StoreOp>(op))
      cost += storeCost(store, loop, lanes, overhead);
    else
      cost += static_cast<double>(instructionCount(&op));
  }
  return cost;
}

} // namespace

int64_t instructionCount(mlir::Operation *op) {
  const std::optional<ppl::detail::Op> primitive = ir::primitiveOf(op);
  return primitive ? (*primitive)->cost : 1;
}

int64_t codeSize(ForOp loop) {
  int64_t size = 0;
  for (mlir::Operation &op : *loop.getBody())
    if (auto inner = llvm::dyn_cast<ForOp>(op))
      size += codeSize(inner) * (inner.getUnrolled() ? static_cast<int64_t>(inner.getExtent()) : 1);
    else
      size += hasComputedIndex(&op) ? indexedAccessSize : instructionCount(&op);
  return size;
}

bool isMostlyIndexed(ForOp loop) {
  int64_t indexed =
      llvm::count_if(*loop.getBody(), [&](mlir::Operation &op) { return hasComputedIndex(&op); });
  return loop.getOps<ForOp>().empty() && 4 * indexed * indexedAccessSize >= 3 * codeSize(loop);
}

std::optional<int64_t> laneAccumulatorSize(StoreOp store, ForOp loop) {
  Address address = Address::of(store);
  if (!store.getCombine() || loop.defines(address.buffer))
    return std::nullopt;
  std::optional<Count> stride = address.strideAlong(loop);
  if (!stride) {
    // A scatter. Without copies, rows with one index would each wait for the last one's store.
    int64_t size = sizeOf(address.buffer);
    bool walked = llvm::any_of(address.terms, [&](const Address::Term &term) {
      ForOp owner = ForOp::of(term.index);
      return owner && !loop->isProperAncestor(owner);
    });
    bool pays = size <= largestCachedAccumulator && size * rowsPerTableElement <= loop.getLength();
    return pays && !walked && !exactSizeOf(address.buffer).isOpen() ? std::optional(size)
                                                                    : std::nullopt;
  }
  Count size = 1;
  for (const Address::Term &term : address.terms)
    if (loop.defines(term.index))
      size = size * ForOp::of(term.index).getExactExtent();
  return stride == 0 && !size.isOpen() && size.typical <= largestAccumulator
             ? std::optional(size.typical)
             : std::nullopt;
}

double vectorCost(ForOp loop, int64_t lanes) {
  double overhead = 0;
  double iteration = iterationCost(loop, loop, lanes, overhead);
  return static_cast<double>(llvm::divideCeilSigned(loop.getLength(), lanes)) * iteration +
         overhead;
}

double scalarCost(ForOp loop) {
  int64_t cost = 0;
  for (mlir::Operation &op : *loop.getBody())
    if (auto store = llvm::dyn_cast<StoreOp>(op))
      cost += store.getCombine() ? 2 : 1;
    else if (!llvm::isa<ForOp>(op))
      cost += instructionCount(&op);
  return static_cast<double>(cost);
}

} // namespace ppl::loop
