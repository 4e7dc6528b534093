#include "Dialect/Loop/Transforms/Costs.h"

#include "Dialect/PPL/IR/Conversions.h"
#include "Tensor/Graph/Primitive.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>

namespace ppl::loop {

namespace {

using Item = Outline::Item;
using ppl::detail::Op;

/// A primitive of this cost has no inline form, and is called for each lane.
constexpr int64_t cheapestCall = 100;
/// The registers that an inline function needs for each register of its argument.
constexpr double functionRegisters = 4;
/// The instructions that fold the lanes of one accumulator and add the result to its place.
constexpr double foldInstructions = 8;
/// The instructions that count the iterations of a loop, and those that enter it.
constexpr double countInstructions = 2, entryInstructions = 8;
/// How often one row is taken to have the same index as the next, as in sorted data.
constexpr double collisionRate = 0.5;

double overlap(double a, double b) { return std::max(a, b) + std::min(a, b) / 2; }

/// The product of the lengths of the loops from `inner` to below `outer`.
double tripsBetween(mlir::Operation *inner, mlir::Operation *outer) {
  double trips = 1;
  for (; inner != outer; inner = inner->getParentOp())
    trips *= typicalLength(llvm::cast<ForOp>(inner));
  return trips;
}

/// Adds up the work of one iteration.
class Iteration {
public:
  Iteration(const Machine &machine, const Outline &body, const Setting &setting, bool isUnrolled)
      : machine_(machine), body_(body), setting_(setting), isUnrolled_(isUnrolled),
        lanes_(static_cast<double>(setting.lanes)),
        vector_(std::ceil(lanes_ / static_cast<double>(machine.width))) {}

  void add(llvm::ArrayRef<Estimate> inner) {
    constexpr double never = -std::numeric_limits<double>::infinity();
    // For each item, when its result is ready, counted from the start and from the carries.
    std::vector<std::pair<double, double>> ready;
    std::vector<double> freed(body_.items.size());
    double live = 0;
    for (const Item &item : body_.items) {
      auto [start, sinceCarry] = std::pair(0.0, item.readsCarry ? 0 : never);
      for (int input : item.inputs) {
        start = std::max(start, ready[input].first);
        sinceCarry = std::max(sinceCarry, ready[input].second);
      }
      const double latency = item.kind == Item::Kind::Loop    ? addLoop(inner.consume_front())
                             : item.kind == Item::Kind::Load  ? addLoad(item)
                             : item.kind == Item::Kind::Store ? addStore(item)
                                                              : addArithmetic(item);
      chain_ = std::max(chain_, start + latency);
      if (item.writesCarry)
        carried_ = std::max(carried_, sinceCarry + latency);
      if (item.op->getNumResults() > 0) {
        live += copiesOf(item);
        freed[item.lastUser] += copiesOf(item);
        values_ += copiesOf(item);
      }
      live -= freed[ready.size()];
      mostLive_ = std::max(mostLive_, live + std::exchange(temporaries_, 0));
      ready.emplace_back(start + latency, sinceCarry + latency);
    }
    addSpills();
  }

  Estimate times(double trips) const {
    const bool isRolled = !isUnrolled_ && trips > 1;
    const double own = arithmetic_ + loads_ + stores_ + (isRolled ? countInstructions : 0);
    const double busy =
        std::max({arithmetic_ / machine_.arithmeticRate, loads_ / machine_.loadRate,
                  storeSlots_ / machine_.storeRate, own / machine_.issueRate, divider_, memory_});
    const double each = own + inner_.instructions;
    const double waits = std::max({chain_ * exposed(each), functionWaits_, carried_});
    const double stalls = trips * waits * (trips > 1 ? exposed(trips * each) : 1);
    const double entry = isRolled ? entryInstructions : 0;
    return {.cycles =
                trips * inner_.cycles + overlap(trips * busy, stalls) + entry / machine_.issueRate,
            .latency = std::max(0.0, chain_ + (trips - 1) * waits - stalls),
            .instructions = trips * each + entry,
            .code = (own - notInCode_ + inner_.code) * (isUnrolled_ ? trips : 1) + entry,
            .foldCycles = inner_.foldCycles,
            .foldCode = inner_.foldCode};
  }

private:
  /// The share of a wait that the processor cannot fill with what follows so many instructions.
  double exposed(double instructions) const {
    return instructions / (instructions + machine_.window);
  }

  static bool isIn(const Outline *loop, Levels levels) { return loop && (levels & loop->level); }
  double rowsOf(Levels varies) const {
    return isIn(setting_.abreast, varies) ? static_cast<double>(setting_.rows) : 1;
  }
  /// The registers that an item's result takes.
  double copiesOf(const Item &item) const {
    return rowsOf(item.varies) * (isIn(setting_.across, item.varies) ? vector_ : 1);
  }
  double foldLatency() const { return machine_.latency * (1 + std::log2(lanes_)); }

  double addLoop(const Estimate &loop) {
    inner_.cycles += loop.cycles;
    inner_.instructions += loop.instructions;
    inner_.code += loop.code;
    inner_.foldCycles += loop.foldCycles;
    inner_.foldCode += loop.foldCode;
    return loop.latency;
  }

  // Each of these three returns the latency of the item.

  double addArithmetic(const Item &item) {
    const auto instructions = static_cast<double>(item.instructions);
    const double copies = copiesOf(item), rows = rowsOf(item.varies);
    const double elements = rows * (isIn(setting_.across, item.varies) ? lanes_ : 1);
    if (isCalled(item)) {
      arithmetic_ += instructions * elements;
      notInCode_ += instructions * elements - entryInstructions * copies;
      return 0;
    }
    if (llvm::isa<mlir::arith::DivFOp, mlir::math::SqrtOp>(item.op)) {
      arithmetic_ += copies;
      divider_ += copies * machine_.division;
      return 4 * machine_.latency;
    }
    // Before AVX-512, integers of 64 bits are converted one at a time.
    if (llvm::isa<mlir::arith::SIToFPOp, mlir::arith::FPToSIOp>(item.op) &&
        !machine_.hasMaskRegisters)
      arithmetic_ += 2 * elements;
    if (fusesWithSum(item))
      return 0;
    if (item.instructions <= 1) {
      arithmetic_ += copies * instructions;
      const bool isReal = llvm::any_of(item.op->getResultTypes(), llvm::IsaPred<mlir::FloatType>);
      return isReal ? machine_.latency : 1;
    }
    // An inline function has about two chains, and its instructions are written out together.
    arithmetic_ += copies * instructions;
    const double latency = instructions * machine_.latency * 0.6;
    functionWaits_ += rows * latency * exposed(instructions * copies / rows);
    temporaries_ = functionRegisters * copies / rows;
    const double spilled = std::max(0.0, temporaries_ / machine_.registers - 1);
    addTransfers(spilled * copies * instructions, spilled * copies * instructions / 2);
    return latency;
  }

  static bool fusesWithSum(const Item &item) {
    if (!llvm::isa<mlir::arith::MulFOp>(item.op) || !item.op->hasOneUse())
      return false;
    mlir::Operation *user = *item.op->user_begin();
    auto store = llvm::dyn_cast<StoreOp>(user);
    return store ? store.getCombine() == Combine::Add
                 : llvm::isa<mlir::arith::AddFOp, mlir::arith::SubFOp>(user);
  }

  double addLoad(const Item &item) {
    const double rows = rowsOf(item.varies);
    if (isOneAtATime(item)) {
      // Each lane is loaded, and is put in its place unless it only serves as an index.
      addTransfers(rows * lanes_ * (1 + reloadsIndex(item)), 0);
      arithmetic_ +=
          rows * ((isOnlyAnIndex(item) ? 0 : lanes_ - vector_) + setting_.isMasked * lanes_);
      addTraffic(item, rows * lanes_);
      return machine_.forwarding + 2 * machine_.latency;
    }
    if (isInRegisters(item))
      return addShuffles(item);
    addTransfers(copiesOf(item), 0);
    addTraffic(item, rows * (isIn(setting_.across, item.varies) ? lanes_ : 1));
    // A vector that is read from the stores of single elements must wait until those are done.
    const bool isWritten = item.readsCarry || item.address.buffer.getDefiningOp<LocalOp>();
    return machine_.forwarding * (isWritten && setting_.across == &body_ ? 1.5 : 1);
  }

  double addStore(const Item &item) {
    auto store = llvm::cast<StoreOp>(item.op);
    const bool combines = store.getCombine().has_value();
    const bool staysPut = !(item.varies & body_.level);
    const double rows = static_cast<double>(setting_.rows), places = rowsOf(item.varies);
    const std::optional<int64_t> own =
        setting_.across ? laneAccumulatorSize(machine_, store, setting_) : std::nullopt;
    if (own)
      addFolds(store, static_cast<double>(*own));
    if (isOneAtATime(item)) {
      addTransfers(rows * lanes_ * (combines + reloadsIndex(item)), rows * lanes_);
      arithmetic_ += rows * lanes_ * (1 + combines + setting_.isMasked);
      addTraffic(item, 2 * rows * lanes_);
      if (isIn(setting_.across, item.scatters))
        addCollisions(setting_.isSpread ? 1 : own ? vector_ : lanes_);
      return machine_.latency;
    }
    if (item.scatters & body_.level)
      addCollisions(rows);

    const bool sharesElement = setting_.across && !isIn(setting_.across, item.varies);
    const bool isWide =
        !sharesElement || (own == 1 && setting_.hasWideSums && !isLogarithm(store.getCombine()));
    const double registers = places * (isWide ? vector_ : 1);
    double latency = combines ? machine_.latency : 0;
    if (combines)
      arithmetic_ += rows * vector_ *
                     ((isLogarithm(store.getCombine())      ? 3
                       : store.getCombine() == Combine::Max ? 4
                                                            : 1) +
                      (sharesElement && setting_.isMasked ? 2 : 0));
    // The rare path that empties a running product has a logarithm in it.
    if (isLogarithm(store.getCombine()))
      notInCode_ -= 2 * Op::Log->cost * rows * (isPrivate(item) ? vector_ : 1);
    if (sharesElement && !own) {
      arithmetic_ += rows * (foldInstructions - 2);
      latency += foldLatency();
    }
    const bool isHeld = isInRegisters(item) || own == 1;
    if (isHeld) {
      latency += addShuffles(item);
      if (combines)
        held_ += staysPut ? registers : places * inRegisters();
    } else {
      addTransfers(combines ? registers : 0, registers);
      addTraffic(item, 2 * registers * std::min(lanes_, static_cast<double>(machine_.width)));
      if (setting_.isMasked && !sharesElement && !isPrivate(item))
        storeSlots_ += registers * (machine_.maskedStore - 1);
    }
    if (combines && staysPut) {
      const double updates = rows * (own || !sharesElement ? vector_ : 1) / registers;
      carried_ =
          std::max(carried_, updates * machine_.latency + (isHeld ? 0 : machine_.forwarding));
    }
    return latency;
  }

  /// Whether each lane loads its index again, rather than take it out of a vector.
  bool reloadsIndex(const Item &item) const {
    return isIn(setting_.across, item.scatters) && !setting_.isSpread;
  }

  static bool isOnlyAnIndex(const Item &item) {
    return llvm::all_of(item.op->getUses(), [](mlir::OpOperand &use) {
      return llvm::isa<LoadOp, StoreOp>(use.getOwner()) && use.getOperandNumber() > 0;
    });
  }

  /// Whether a buffer is local to one iteration of the loop with lanes.
  bool isPrivate(const Item &item) const {
    return setting_.across && ForOp(setting_.across->loop).defines(item.address.buffer);
  }

  bool isOneAtATime(const Item &item) const {
    if (!isIn(setting_.across, item.varies))
      return false;
    if (isIn(setting_.across, item.scatters) || (setting_.isSpread && !isPrivate(item)))
      return true;
    return isStrided(item, setting_) &&
           !(setting_.movable && setting_.movable->contains(item.address.buffer));
  }

  /// Whether the access names an element of a small local by a constant.
  bool isInRegisters(const Item &item) const {
    auto isConstant = [&](const Address::Term &term) {
      return isUnrolled_ && ForOp::of(term.index) == body_.loop;
    };
    return item.address.buffer.getDefiningOp<LocalOp>() &&
           static_cast<double>(sizeOf(item.address.buffer)) <= machine_.registers &&
           llvm::all_of(item.address.terms, isConstant);
  }

  /// The registers that hold an element for each iteration of this loop.
  double inRegisters() const {
    return body_.length * vector_ / (setting_.across == &body_ ? lanes_ : 1);
  }

  /// Moves the elements of a local in registers between the vectors of one access and the single
  /// numbers of another. Returns the latency.
  double addShuffles(const Item &item) {
    if (item.isTakenApart && setting_.across == &body_) {
      arithmetic_ += lanes_;
      return 2 * machine_.latency;
    }
    // It is an even chance that the other loops over it have lanes.
    if (!item.isTakenApart && !setting_.across && !item.address.terms.empty())
      arithmetic_ += 0.5;
    return 0;
  }

  void addTransfers(double loads, double stores) {
    loads_ += loads;
    stores_ += stores;
    storeSlots_ += stores;
  }

  /// Charges for elements that come from beyond the first cache. The first touch of an element is
  /// left out, since every way of running the nest pays for it alike.
  void addTraffic(const Item &item, double elements) {
    if (!item.reuse || item.scatters)
      return;
    auto isRound = [&](const Outline *loop) { return loop && loop->level <= item.reuse->level; };
    double touched = 0;
    for (const Outline::Touch &touch : item.reuse->touches)
      touched += touch.elements * (isRound(setting_.abreast) ? rowsOf(touch.varies) : 1) *
                 (!isRound(setting_.across)             ? 1
                  : isIn(setting_.across, touch.varies) ? lanes_
                  : touch.isSum                         ? lanes_ / vector_
                                                        : 1);
    memory_ +=
        elements * sizeof(double) / machine_.cacheFor(touched * sizeof(double)).bytesPerCycle;
  }

  /// Stores to one element by a computed index wait for each other, through memory.
  void addCollisions(double inARow) {
    carried_ =
        std::max(carried_, inARow * collisionRate * (machine_.forwarding + machine_.latency));
  }

  void addFolds(StoreOp store, double size) {
    ForOp loop = setting_.across->loop;
    const double runs = tripsBetween(loop->getParentOp(),
                                     outermostRepeating(Address::of(store), loop)->getParentOp());
    const double each = foldInstructions + (size == 1 && setting_.hasWideSums ? vector_ : 0);
    inner_.foldCycles += size * each / machine_.arithmeticRate / runs;
    inner_.foldCode += each;
  }

  void addSpills() {
    const double share = std::max(0.0, 1 - machine_.registers / (mostLive_ + held_ + 1));
    const double spilled = share * (values_ / 2 + held_);
    addTransfers(spilled, spilled);
    notInCode_ += spilled;
  }

  const Machine &machine_;
  const Outline &body_;
  const Setting &setting_;
  bool isUnrolled_;
  double lanes_;
  /// The registers in a vector.
  double vector_;

  // Instructions.
  double arithmetic_ = 0, loads_ = 0, stores_ = 0, storeSlots_ = 0, notInCode_ = 0;
  // Cycles of the divider and of the caches.
  double divider_ = 0, memory_ = 0;
  // Cycles of the longest chain, of all functions' chains, and of the chain to the next iteration.
  double chain_ = 0, functionWaits_ = 0, carried_ = 0;
  // Registers: all that are written, the most at once, the accumulators, and a function's own.
  double values_ = 0, mostLive_ = 0, held_ = 0, temporaries_ = 0;
  /// The sum over the inner loops.
  Estimate inner_;
};

} // namespace

int64_t instructionCount(mlir::Operation *op) {
  const std::optional<ppl::detail::Op> primitive = ir::primitiveOf(op);
  return primitive ? (*primitive)->cost : 1;
}

bool isCalled(const Item &item) { return item.instructions >= cheapestCall; }

Estimate estimate(const Machine &machine, const Outline &body, const Setting &setting,
                  llvm::ArrayRef<Estimate> inner, double trips, bool isUnrolled) {
  Iteration iteration(machine, body, setting, isUnrolled);
  iteration.add(inner);
  return iteration.times(trips);
}

bool isStrided(const Item &access, const Setting &setting) {
  if (!setting.across || (access.scatters & setting.across->level))
    return false;
  ForOp loop = setting.across->loop;
  Count stride;
  bool canPack = access.address.buffer.getDefiningOp<DataOp>();
  for (const Address::Term &term : access.address.terms) {
    canPack &= ForOp::of(term.index) != nullptr;
    if (term.index == loop.getIndex())
      stride = stride + term.stride;
  }
  return !canPack && stride != 0 && stride != 1;
}

std::optional<int64_t> laneAccumulatorSize(const Machine &machine, StoreOp store,
                                           const Setting &setting) {
  ForOp loop = setting.across->loop;
  if (!store.getCombine() || loop.defines(store.getBuffer()))
    return std::nullopt;
  if (isLogarithm(store.getCombine()))
    return 1;
  const Address address = Address::of(store);
  const std::optional<Count> stride = address.strideAlong(loop);
  Count size = stride ? 1 : exactSizeOf(address.buffer);
  for (const Address::Term &term : address.terms) {
    ForOp owner = ForOp::of(term.index);
    if (stride && loop.defines(term.index))
      size = size * owner.getExactExtent();
    // A copy of a whole table serves a scatter only if no loop round it moves through the table.
    else if (!stride && owner && !loop->isProperAncestor(owner))
      return std::nullopt;
  }
  if (stride.value_or(0) != 0 || size.isOpen())
    return std::nullopt;

  ForOp outermost = outermostRepeating(address, loop);
  // Rows that run abreast have their locals in registers.
  if ((size != 1 || !stride) && setting.abreast &&
      setting.abreast->loop->isProperAncestor(outermost))
    return std::nullopt;
  // An accumulator saves a fold, or in a scatter a collision, with each update.
  const double updates = tripsBetween(store->getParentOp(), outermost->getParentOp()) /
                         setting.across->length *
                         std::ceil(setting.across->length / static_cast<double>(setting.lanes));
  const auto elements = static_cast<double>(size.typical);
  const double bytes = elements * static_cast<double>(machine.width) * sizeof(double);
  const bool pays =
      stride ? updates >= 2 * elements && 2 * bytes <= machine.caches[1].bytes
             : updates * static_cast<double>(setting.lanes) >= foldInstructions * elements &&
                   bytes <= machine.caches[0].bytes;
  return pays ? std::optional(size.typical) : std::nullopt;
}

} // namespace ppl::loop
