//   for %i { store %x, %sum[0] by add }
//     =>    %own = local for add lanes 8
//           for %i lanes 8 { store %x, %own[0] by add }
//           store (fold %own[0]), %sum[0] by add
//
// Plan.h finds the cheapest way to run each nest, by the estimates of Costs.h. This file chooses
// the layouts of locals along with that, and writes the result into the loops.

#include "Dialect/Loop/Transforms/Layouts.h"
#include "Dialect/Loop/Transforms/Passes.h"
#include "Dialect/Loop/Transforms/Plan.h"
#include "Dialect/PPL/IR/Conversions.h"
#include "Tensor/Graph/Primitive.h"
#include "Tensor/Remarks.h"

#include "llvm/ADT/MapVector.h"

#include <map>

namespace ppl::loop {

#define GEN_PASS_DEF_CHOOSELANES
#include "Dialect/Loop/Transforms/Passes.h.inc"

namespace {

using Buffers = llvm::DenseSet<mlir::Value>;

/// The plans for those nests of a kernel that have no lanes yet.
struct KernelPlan {
  KernelPlan(const Machine &machine, KernelOp kernel, const Buffers *movable = nullptr) {
    auto isUndecided = [](ForOp loop) {
      return mlir::WalkResult(mlir::success(loop.getLanes() == 1 && loop.getAbreast() == 1));
    };
    for (ForOp nest : kernel.getOps<ForOp>()) {
      if (nest.walk(isUndecided).wasInterrupted())
        continue;
      const Plan &plan =
          nests.emplace_back(planNest(machine, *outlines.emplace_back(outlineOf(nest)), movable));
      score += plan.score;
      cycles += plan.cost.cycles;
      llvm::append_range(manners, plan.manners);
    }
  }

  std::vector<std::unique_ptr<Outline>> outlines;
  std::vector<Plan> nests;
  /// Those of all nests.
  std::vector<Manner> manners;
  double score = 0;
  double cycles = 0;
};

/// How often the body of a loop runs in an evaluation.
double runsOf(const Outline &outline) {
  double runs = 1;
  for (ForOp loop = outline.loop; loop; loop = loop->getParentOfType<ForOp>())
    runs *= typicalLength(loop);
  return runs;
}

/// The locals that some loop walks with a stride, and that another layout would let it walk in
/// order.
Buffers findMovable(KernelOp kernel) {
  Buffers movable;
  kernel.walk([&](LocalOp local) {
    const Accesses accesses = accessesOf(local).value_or(Accesses());
    llvm::SmallDenseSet<int64_t> strides;
    for (const Address &address : llvm::make_second_range(accesses))
      for (const auto &[stride, index] : address.terms)
        if (ForOp loop = ForOp::of(index); loop && !loop.getSequential() && !loop.defines(local) &&
                                           strides.insert(stride.typical).second &&
                                           withAxisLast(accesses, stride.typical))
          movable.insert(local);
  });
  return movable;
}

/// The accesses to each movable local, in the layout that suits most of those that a plan has in
/// lanes. Locals that have that layout already are left out.
Accesses layOutFor(const KernelPlan &plan, const Buffers &movable) {
  llvm::MapVector<mlir::Value, std::map<int64_t, double>> votes;
  for (const Manner &manner : plan.manners) {
    if (!manner.setting.across)
      continue;
    const double runs = runsOf(*manner.outline);
    for (const Outline::Item &item : manner.outline->items)
      if (movable.contains(item.address.buffer))
        if (const Count stride = item.address.strideAlong(manner.setting.across->loop).value_or(0);
            stride != 0)
          votes[item.address.buffer][stride.typical] += runs;
  }
  Accesses moved;
  for (const auto &[local, counts] : votes) {
    const int64_t stride = llvm::max_element(counts, llvm::less_second())->first;
    llvm::append_range(moved, withAxisLast(*accessesOf(local), stride).value_or(Accesses()));
  }
  return moved;
}

/// Plans as if each local had the best layout for every access, gives it the one that most of them
/// want, and keeps that if the kernel then gains.
void chooseLayouts(const Machine &machine, KernelOp kernel) {
  const Buffers movable = findMovable(kernel);
  if (movable.empty())
    return;
  const Accesses moved = layOutFor(KernelPlan(machine, kernel, &movable), movable);
  if (moved.empty())
    return;
  Accesses original;
  for (mlir::Operation *op : llvm::make_first_range(moved))
    original.emplace_back(op, *addressOf(op));
  const double before = KernelPlan(machine, kernel).score;
  assign(moved);
  if (KernelPlan(machine, kernel).score >= before)
    assign(original);
}

/// Tells the user why a nest is slow, if that at least doubles the time of a sizeable kernel.
void remarkOn(const Machine &machine, const Plan &nest, double kernelCycles) {
  constexpr double fewestCycles = 10000;
  const double factor = std::max(fewestCycles, kernelCycles / 2);
  if (nest.cost.cycles < factor)
    return;
  auto say = [](const Outline::Item &item, const std::string &text) {
    ppl::detail::remark(ir::fromLocation(item.op->getLoc()), text);
  };
  Buffers all;
  for (const Manner &manner : nest.manners)
    for (const Outline::Item &item : manner.outline->items) {
      if (item.address.buffer)
        all.insert(item.address.buffer);
      if (isCalled(item) && static_cast<double>(item.instructions) * runsOf(*manner.outline) >=
                                factor * machine.arithmeticRate)
        return say(item, std::string((*ir::primitiveOf(item.op))->name) +
                             " has no vector form, so it is called for each element, which takes "
                             "most of the time");
    }
  const Plan ideal = planNest(machine, *nest.manners.front().outline, &all);
  if (nest.cost.cycles - ideal.cost.cycles < factor)
    return;
  for (const Manner &manner : llvm::reverse(ideal.manners))
    for (const Outline::Item &item : manner.outline->items)
      if (item.address.buffer && isStrided(item, manner.setting))
        return say(item, "the elements along an axis of " +
                             std::to_string(ForOp(manner.setting.across->loop).getExtent()) +
                             " lie apart, so vectors take them one at a time; it may be twice as "
                             "fast with that axis last");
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
  auto openLoop = [&](int64_t extent, bool isUnrolled) {
    auto opened = ForOp::create(builder, location, extent);
    opened.setUnrolled(isUnrolled);
    builder.setInsertionPointToEnd(opened.getBody());
    return opened.getIndex();
  };

  Address during{own, 0, {}};
  Address after = during;
  if (!shared.strideAlong(loop)) {
    // For a scatter, each lane gets a copy of the whole table.
    during = {own, shared.offset, shared.terms};
    after.terms = {{1, openLoop(size, false)}};
    shared = {shared.buffer, 0, after.terms};
  } else {
    auto isInner = [&](const Address::Term &term) { return loop.defines(term.index); };
    if (size == 1)
      llvm::erase_if(shared.terms, isInner);
    // Accumulators that are named by constants can stay in registers.
    const bool isUnrolled =
        llvm::all_of(llvm::make_filter_range(shared.terms, isInner),
                     [](const Address::Term &term) { return ForOp::of(term.index).getUnrolled(); });
    int64_t stride = size;
    for (Address::Term &term : shared.terms) {
      if (!isInner(term))
        continue;
      auto extent = static_cast<int64_t>(ForOp::of(term.index).getExtent());
      stride /= extent;
      during.terms.push_back({stride, term.index});
      term.index = openLoop(extent, isUnrolled && size <= mostUnrolled);
      after.terms.push_back({stride, term.index});
    }
  }
  during.assignTo(store);
  shared.store(builder, location, after.fold(builder, location), store.getCombine());
}

void write(const Manner &manner) {
  ForOp loop = manner.outline->loop;
  const Setting &setting = manner.setting;
  loop.setUnrolled(manner.isUnrolled);
  if (setting.abreast == manner.outline)
    loop.setAbreast(setting.rows);
  if (setting.across != manner.outline)
    return;
  loop.setLanes(setting.lanes);
  loop.setMasked(setting.isMasked);
  loop.setSpread(setting.isSpread);
  if (manner.tail > 0)
    loop.setTail(manner.tail);
  loop.walk([&](LocalOp local) { local.setLanes(setting.lanes); });
}

void giveAccumulators(const Machine &machine, const Manner &manner) {
  const Setting &setting = manner.setting;
  if (!setting.across)
    return;
  const int64_t narrow = std::min(setting.lanes, machine.width);
  for (const Outline::Item &item : manner.outline->items) {
    auto store = item.kind == Outline::Item::Kind::Store ? llvm::cast<StoreOp>(item.op) : StoreOp();
    const std::optional<int64_t> size =
        store ? laneAccumulatorSize(machine, store, setting) : std::nullopt;
    if (size && isLogarithm(store.getCombine()))
      giveEachLaneAProduct(store.getBuffer().getDefiningOp<LocalOp>(), narrow);
    else if (size)
      giveEachLaneAnAccumulator(store, setting.across->loop, *size,
                                *size == 1 && setting.hasWideSums ? setting.lanes : narrow);
  }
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
    const Machine machine(width);
    for (KernelOp kernel : getOperation().getOps<KernelOp>()) {
      chooseLayouts(machine, kernel);
      joinRows(kernel);
      const KernelPlan plan(machine, kernel);
      for (const Plan &nest : plan.nests)
        remarkOn(machine, nest, plan.cycles);
      llvm::for_each(plan.manners, write);
      for (const Manner &manner : plan.manners)
        giveAccumulators(machine, manner);
    }
  }
};

} // namespace
} // namespace ppl::loop
