//   for %i { store %x, %sum[0] by add }
//     =>    %own = local for add lanes 8
//           for %i lanes 8 { store %x, %own[0] by add }
//           store (fold %own[0]), %sum[0] by add

#include "Dialect/Loop/Transforms/Costs.h"
#include "Dialect/Loop/Transforms/Passes.h"
#include "Model/Abi.h"

namespace ppl::loop {

#define GEN_PASS_DEF_CHOOSELANES
#include "Dialect/Loop/Transforms/Passes.h.inc"

namespace {

/// Unrolling more makes LLVM hold a whole row in registers from its first use to its last, and
/// spill.
constexpr int64_t longestUnrolled = 8;
constexpr int64_t mostUnrolledVectors = 4;
constexpr int64_t mostAbreast = 4;
constexpr int64_t fewestIterations = 8;
// Limits on code size, in instructions.
constexpr int64_t unrollBudget = 160;
constexpr int64_t smallBody = 32;
constexpr int64_t largeBody = 400;
/// Gathers and scatters move one lane at a time, so they gain nothing from more lanes than this.
constexpr int64_t indexedLanes = 4;
/// The cost that lanes add to each step of a recurrence, which waits for a vector through memory.
constexpr double vectorLatency = 24;
constexpr int64_t longestShortCarry = 4;

/// Whether a loop writes a short carry, which lanes would move from registers to memory.
bool writesShortCarry(ForOp loop) {
  return llvm::any_of(loop.getOps<StoreOp>(), [&](StoreOp store) {
    auto local = Address::of(store).buffer.getDefiningOp<LocalOp>();
    return local && !loop.defines(local) && sizeOf(local) <= longestShortCarry &&
           llvm::any_of(local->getUsers(), [&](mlir::Operation *user) {
             auto steps = llvm::dyn_cast<ForOp>(user->getParentOp()->getParentOp());
             return llvm::isa<StoreOp>(user) && steps && steps.getSequential() &&
                    !steps->isAncestor(local);
           });
  });
}

/// Appends the loops of a nest that should have lanes, and returns what the nest then costs.
double chooseLoops(ForOp loop, int64_t width, llvm::SmallVectorImpl<ForOp> &chosen) {
  size_t before = chosen.size();
  double iteration = scalarCost(loop);
  for (ForOp inner : loop.getOps<ForOp>())
    iteration += chooseLoops(inner, width, chosen);
  double without = static_cast<double>(loop.getLength()) * iteration;
  double with = vectorCost(loop, std::min<int64_t>(width, llvm::PowerOf2Ceil(loop.getExtent())));
  if (auto outer = llvm::dyn_cast<ForOp>(loop->getParentOp()); outer && outer.getSequential())
    with += vectorLatency;
  if (with >= without || loop.getSequential() || writesShortCarry(loop))
    return without;
  chosen.truncate(before);
  chosen.push_back(loop);
  return with;
}

/// Chooses the loops that should have lanes in each nest of a block that has none yet.
void chooseLoops(mlir::Block &block, int64_t width, llvm::SmallVectorImpl<ForOp> &chosen) {
  auto lacksLanes = [](ForOp loop) {
    return mlir::WalkResult(mlir::success(loop.getLanes() == 1));
  };
  for (ForOp nest : block.getOps<ForOp>())
    if (nest.getSequential() || nest.getThreads())
      chooseLoops(*nest.getBody(), width, chosen);
    else if (!nest.walk(lacksLanes).wasInterrupted())
      chooseLoops(nest, width, chosen);
}

bool hasRolledLoops(ForOp loop) {
  return llvm::any_of(loop.getOps<ForOp>(),
                      [](ForOp inner) { return !inner.getUnrolled() || inner.getLanes() > 1; });
}

/// Marks a short, small loop as unrolled. Inner loops must be visited first, as walk() does.
void unrollIfSmall(ForOp loop) {
  if (loop.getLanes() > 1)
    return;
  auto extent = static_cast<int64_t>(loop.getExtent());
  loop.setUnrolled(!loop.getSequential() && !loop.getThreads() && !loop.getChunked() &&
                   !loop.isOpen() && loop.getAbreast() == 1 && !hasRolledLoops(loop) &&
                   extent <= longestUnrolled && extent * codeSize(loop) <= unrollBudget);
}

/// The registers that an iteration should work on at once, whose independent chains hide each
/// other's latency. The smaller its body, the more it can afford.
int64_t registersFor(ForOp loop) {
  int64_t size = codeSize(loop);
  return size <= smallBody ? 4 : size <= largeBody ? 2 : 1;
}

/// Whether all locals of a loop stay in registers, as iterations that run abreast require.
bool hasOnlyScalarLocals(ForOp loop) {
  auto isUnindexed = [](mlir::Operation *user) {
    return user->getNumOperands() == (llvm::isa<StoreOp>(user) ? 2 : 1);
  };
  auto isScalar = [&](LocalOp local) {
    return mlir::WalkResult(mlir::success(
        !isLong(local) && llvm::all_of(local->getUsers(), isUnindexed) && !hasOpenUse(local)));
  };
  return !loop.walk(isScalar).wasInterrupted();
}

/// Whether lanes would give a loop an array of accumulators that starts anew with each run of it.
bool needsArrayOfSums(ForOp loop) {
  auto isSingle = [&](StoreOp store) {
    return mlir::WalkResult(mlir::success(laneAccumulatorSize(store, loop).value_or(1) == 1 ||
                                          outermostRepeating(Address::of(store), loop) != loop));
  };
  return loop.walk(isSingle).wasInterrupted();
}

/// Runs several iterations abreast of a loop that encloses loops with lanes. They then share the
/// loads and stores that depend only on the inner loops.
void runAbreastRoundLanes(ForOp loop, llvm::ArrayRef<ForOp> chosen) {
  if (!loop || loop.getSequential() || loop.getThreads() || codeSize(loop) > 2 * largeBody ||
      !hasOnlyScalarLocals(loop))
    return;
  int64_t count = mostAbreast;
  loop.walk([&](ForOp inner) {
    if (llvm::is_contained(chosen, inner))
      count = inner->getParentOp() != loop || needsArrayOfSums(inner)
                  ? 1
                  : std::min(count, registersFor(inner));
  });
  if (loop.getLength() >= 2 * count)
    loop.setAbreast(count);
}

/// Runs two iterations abreast of each small nest inside a loop with lanes, as in a matrix product.
void runAbreastInLanes(ForOp loop) {
  if (auto outer = llvm::dyn_cast<ForOp>(loop->getParentOp()); outer && outer.getAbreast() > 1)
    return;
  for (ForOp inner : loop.getOps<ForOp>())
    if (hasRolledLoops(inner) && codeSize(inner) <= smallBody && hasOnlyScalarLocals(inner))
      inner.setAbreast(2);
}

int64_t chooseLaneCount(ForOp loop, int64_t width) {
  auto extent = static_cast<int64_t>(loop.getExtent());
  int64_t registers = registersFor(loop);
  if (auto outer = llvm::dyn_cast<ForOp>(loop->getParentOp()); outer && outer.getAbreast() > 1)
    registers = codeSize(loop) <= smallBody ? 2 : 1;
  if (isMostlyIndexed(loop))
    return std::min({width, indexedLanes, static_cast<int64_t>(llvm::PowerOf2Ceil(extent))});
  while (registers > 1 && extent < fewestIterations * registers * width)
    registers /= 2;
  return std::min<int64_t>(registers * width, llvm::PowerOf2Ceil(extent));
}

/// Gives lanes to a sum of logarithms in place: with one store and one load, it needs no new local.
void giveEachLaneAProduct(LocalOp logs, int64_t lanes) {
  logs.setLanes(lanes);
  for (mlir::Operation *user : llvm::to_vector(logs->getUsers()))
    if (auto load = llvm::dyn_cast<LoadOp>(user)) {
      mlir::OpBuilder builder(load);
      load.replaceAllUsesWith(Address::of(load).fold(builder, load.getLoc()));
      load.erase();
    }
}

void giveEachLaneAnAccumulator(StoreOp store, ForOp loop, int64_t size, int64_t lanes) {
  Address shared = Address::of(store);
  ForOp outermost = outermostRepeating(shared, loop);
  mlir::OpBuilder builder(outermost);
  mlir::Location location = store.getLoc();
  mlir::Value own =
      createLocal(builder, location, store.getValue().getType(), size, store.getCombine(), lanes);
  builder.setInsertionPointAfter(outermost);
  auto openLoop = [&](int64_t extent) {
    auto opened = ForOp::create(builder, location, extent);
    builder.setInsertionPointToEnd(opened.getBody());
    return opened.getIndex();
  };

  Address during{own, 0, {}};
  Address after = during;
  if (!shared.strideAlong(loop)) {
    // For a scatter, each lane gets a copy of the whole table.
    during = {own, shared.offset, shared.terms};
    after.terms = {{1, openLoop(size)}};
    shared = {shared.buffer, 0, after.terms};
  } else {
    int64_t stride = size;
    for (Address::Term &term : shared.terms) {
      if (!loop.defines(term.index))
        continue;
      auto extent = static_cast<int64_t>(ForOp::of(term.index).getExtent());
      stride /= extent;
      during.terms.push_back({stride, term.index});
      term.index = openLoop(extent);
      after.terms.push_back({stride, term.index});
    }
  }
  during.assignTo(store);
  shared.store(builder, location, after.fold(builder, location), store.getCombine());
}

void giveLanes(ForOp loop, int64_t width) {
  int64_t lanes = chooseLaneCount(loop, width);
  loop.setLanes(lanes);
  runAbreastInLanes(loop);
  // Unrolling a loop of few vectors makes its addresses constant, so LLVM can use registers.
  loop.setUnrolled(loop.getLength() > lanes && loop.getLength() <= mostUnrolledVectors * lanes &&
                   loop.getLength() < ppl::detail::longExtent && !loop.getChunked() &&
                   !loop.isOpen() && !hasRolledLoops(loop) && codeSize(loop) <= smallBody);
  loop.walk([&](LocalOp local) { local.setLanes(lanes); });
  // Small bodies use several accumulator registers to hide latency. Large ones cannot spare them.
  int64_t ownLanes = codeSize(loop) <= smallBody ? lanes : std::min(lanes, width);
  loop.walk([&](StoreOp store) {
    std::optional<int64_t> size = laneAccumulatorSize(store, loop);
    if (size && isLogarithm(store.getCombine()))
      giveEachLaneAProduct(store.getBuffer().getDefiningOp<LocalOp>(), ownLanes);
    else if (!size && isMostlyIndexed(loop) && !Address::of(store).strideAlong(loop))
      loop.setSpread(true);
    else if (size)
      giveEachLaneAnAccumulator(store, loop, *size, *size == 1 ? ownLanes : std::min(lanes, width));
  });
}

struct ChooseLanesPass : impl::ChooseLanesBase<ChooseLanesPass> {
  using Base::Base;

  void runOnOperation() override {
    if (width < 1 || width > 16 || !llvm::isPowerOf2_64(width)) {
      getOperation().emitError("the vector width must be 1, 2, 4, 8 or 16");
      return signalPassFailure();
    }
    if (width == 1)
      return;
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      llvm::SmallVector<ForOp> chosen;
      chooseLoops(*kernel.getBody(), width, chosen);
      for (ForOp loop : chosen)
        loop.getBody()->walk(unrollIfSmall);
      for (ForOp loop : chosen)
        runAbreastRoundLanes(llvm::dyn_cast<ForOp>(loop->getParentOp()), chosen);
      for (ForOp loop : chosen)
        giveLanes(loop, width);
      kernel.walk(unrollIfSmall);
    }
  }
};

} // namespace
} // namespace ppl::loop
