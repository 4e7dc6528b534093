// Tries each way of running a loop, with the best way of running the loops inside it.

#include "Dialect/Loop/Transforms/Plan.h"

#include <cmath>
#include <map>

namespace ppl::loop {

namespace {

// Code takes time to compile. An instruction must save so many cycles of an evaluation, and this
// many instructions must halve the time of their loop.
constexpr double cyclesPerInstruction = 0.1;
constexpr double instructionsPerHalving = 4000;

// Bounds on the search, beyond which the registers or the price of code would decide anyway.
constexpr int64_t mostAbreast = 4;
constexpr int64_t mostRegisters = 4, mostRegistersInOneIteration = 6;
/// The limit of the dialect.
constexpr int64_t mostLanes = 64;

bool hasFunction(const Outline &outline) {
  return llvm::any_of(outline.items, [](const Outline::Item &item) {
    return item.kind == Outline::Item::Kind::Arithmetic && item.instructions > 1;
  });
}

class Planner {
public:
  explicit Planner(const Machine &machine) : machine_(machine) {}

  /// `runs` is how often the loop starts in an evaluation. Recurses on the depth of the nest.
  Plan plan(const Outline &outline, const Setting &setting, double runs) {
    Search search{*this, outline, runs};
    ForOp loop = outline.loop;
    search.tryPlain(setting);
    if (loop.getSequential() || loop.getThreads())
      return search.best;
    // Rows that run abreast share their inner loops or, within lanes, overlap their functions.
    const bool gainsAbreast = !outline.inner.empty() || (setting.across && hasFunction(outline));
    if (!setting.abreast && gainsAbreast && outline.hasOnlyScalarLocals)
      for (int64_t rows = 2; rows <= std::min(mostAbreast, loop.getLength()); ++rows)
        if (rows != 3 || (isShort(loop) && loop.getLength() % rows == 0))
          search.tryAbreast(setting, rows);
    if (!setting.across && loop.getLength() > 1)
      search.tryLanes(setting);
    return search.best;
  }

private:
  /// The plans of the loops in a body, under one setting.
  struct Body {
    Setting setting;
    llvm::SmallVector<Estimate> costs;
    std::vector<Manner> manners;
  };

  struct Search {
    Body planBody(const Setting &setting, double trips) const {
      Body body{setting};
      for (const Outline &inner : outline.inner) {
        Plan plan = planner.plan(inner, setting, runs * trips);
        body.costs.push_back(plan.cost);
        llvm::append_range(body.manners, plan.manners);
      }
      return body;
    }

    Estimate run(const Body &body, double trips, bool isUnrolled = false) const {
      return estimate(planner.machine_, outline, body.setting, body.costs, trips, isUnrolled);
    }

    static Estimate followedBy(Estimate first, const Estimate &second) {
      first.cycles += second.cycles;
      first.latency = std::max(first.latency, second.latency);
      first.instructions += second.instructions;
      first.code += second.code;
      return first;
    }

    void offer(const Body &body, Estimate cost, bool isUnrolled = false, int64_t tail = 0) {
      if (body.setting.across == &outline && cost.foldCode > 0) {
        const double folds =
            std::exchange(cost.foldCycles, 0) * static_cast<double>(body.setting.rows);
        cost.cycles += folds;
        cost.latency += std::min(folds, 1.0) * 4 * planner.machine_.latency;
        cost.code += std::exchange(cost.foldCode, 0) * static_cast<double>(body.setting.rows);
      }
      // The next step of a sequential loop waits for all of the latency, and other work for some.
      auto outer = llvm::dyn_cast<ForOp>(outline.loop->getParentOp());
      const double cycles = cost.cycles + cost.latency * (outer && outer.getSequential() ? 1 : 0.3);
      double score = runs * cycles * (1 + cost.code / instructionsPerHalving) +
                     cyclesPerInstruction * cost.code;
      if (score >= best.score)
        return;
      best = {cost, score, {{&outline, body.setting, isUnrolled, tail}}};
      llvm::append_range(best.manners, body.manners);
    }

    void tryPlain(const Setting &setting) {
      ForOp loop = outline.loop;
      const Body body = planBody(setting, outline.length);
      // A loop of one iteration has constant addresses only if it counts as unrolled.
      const bool canUnroll = isShort(loop) && loop.getLength() <= mostUnrolled &&
                             !loop.getSequential() && !loop.getThreads();
      if (canUnroll)
        offer(body, run(body, outline.length, true), true);
      offer(body, run(body, outline.length));
    }

    void tryAbreast(const Setting &outer, int64_t rows) {
      Setting setting = outer;
      setting.abreast = &outline;
      setting.rows = rows;
      const auto count = static_cast<double>(rows);
      const bool isExact = isShort(outline.loop);
      const double left = isExact ? std::fmod(outline.length, count) : (count - 1) / 2;
      const double trips = (outline.length - left) / count;
      const Body body = planBody(setting, trips);
      Estimate cost = run(body, trips);
      if (left > 0) {
        // The rows that are left run one at a time, each much as it does among the others.
        const Estimate all = run(body, 1);
        cost = followedBy(cost, {.cycles = left * (all.cycles + all.latency) / std::sqrt(count),
                                 .instructions = left * all.instructions / count,
                                 .code = all.code / std::sqrt(count)});
      }
      offer(body, cost);
    }

    void tryLanes(const Setting &outer) {
      ForOp loop = outline.loop;
      const int64_t width =
          std::min<int64_t>(planner.machine_.width, llvm::PowerOf2Ceil(loop.getLength()));
      const int64_t needed = llvm::divideCeilSigned(loop.getLength(), width);
      Setting setting = outer;
      setting.across = &outline;
      for (int64_t registers = 1; registers <= needed && registers * width <= mostLanes &&
                                  registers <= mostRegistersInOneIteration;
           ++registers) {
        if ((registers > mostRegisters && !isShort(loop)) || (registers == 3 && loop.getChunked()))
          continue;
        setting.lanes = registers * width;
        for (bool hasWideSums : {false, true})
          if (setting.hasWideSums = hasWideSums; !hasWideSums || (registers > 1 && hasSums()))
            tryVectors(setting, width);
      }
      if (!isShort(loop) && outline.inner.empty() && scatters()) {
        // Lanes that are loaded and stored one at a time gain nothing from being more.
        setting.lanes = std::min<int64_t>(width, 4);
        setting.hasWideSums = false;
        setting.isSpread = true;
        tryVectors(setting, setting.lanes);
      }
    }

    void tryVectors(Setting setting, int64_t width) {
      ForOp loop = outline.loop;
      const auto lanes = static_cast<double>(setting.lanes);
      if (isShort(loop)) {
        const int64_t whole = loop.getLength() / setting.lanes,
                      left = loop.getLength() % setting.lanes;
        const auto trips = static_cast<double>(std::max<int64_t>(whole, 1));
        const int64_t tail = whole > 0 ? static_cast<int64_t>(llvm::alignTo(left, width)) : 0;
        const Body body = planBody(setting, trips);
        const Estimate rest = tail > 0 ? runRest(setting, tail, false) : Estimate();
        const int64_t narrow = tail < setting.lanes ? tail : 0;
        if (whole <= mostRegisters)
          offer(body, followedBy(run(body, trips, true), rest), true, narrow);
        if (whole > 1)
          offer(body, followedBy(run(body, trips), rest), false, narrow);
        if (tail == 0)
          return;
      } else {
        // On average half a vector is left, and runs one register at a time.
        const Body body = planBody(setting, outline.length / lanes);
        Estimate rest = runRest(setting, width, true);
        rest.cycles *= (lanes / static_cast<double>(width) + 1) / 2;
        offer(body, followedBy(run(body, std::max(2.0, outline.length / lanes - 0.5)), rest), false,
              width < setting.lanes ? width : 0);
      }
      if (setting.isSpread)
        return;
      setting.isMasked = true;
      const double trips =
          isShort(loop) ? std::ceil(outline.length / lanes) : outline.length / lanes + 0.5;
      const Body body = planBody(setting, trips);
      offer(body, run(body, trips));
    }

    /// One iteration of a tail.
    Estimate runRest(Setting setting, int64_t lanes, bool isMasked) {
      auto [known, isNew] = rests.try_emplace(lanes);
      if (isNew) {
        setting.lanes = lanes;
        setting.isMasked = isMasked;
        setting.isSpread = false;
        known->second = run(planBody(setting, 1), 1);
      }
      return known->second;
    }

    bool hasSums() const {
      return llvm::any_of(outline.touches, [&](const Outline::Touch &touch) {
        return touch.isSum && touch.elements == 1 && !(touch.varies & outline.level);
      });
    }

    bool scatters() const {
      return llvm::any_of(outline.items, [&](const Outline::Item &item) {
        return item.kind == Outline::Item::Kind::Store && (item.scatters & outline.level);
      });
    }

    Planner &planner;
    const Outline &outline;
    double runs;
    Plan best;
    std::map<int64_t, Estimate> rests;
  };

  const Machine &machine_;
};

} // namespace

Plan planNest(const Machine &machine, const Outline &nest,
              const llvm::DenseSet<mlir::Value> *movable) {
  return Planner(machine).plan(nest, {.movable = movable}, 1);
}

} // namespace ppl::loop
