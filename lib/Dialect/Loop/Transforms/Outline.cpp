#include "Dialect/Loop/Transforms/Outline.h"

#include "Dialect/Loop/Transforms/Costs.h"
#include "Model/Abi.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SmallPtrSet.h"

#include <cmath>

namespace ppl::loop {

namespace {

using mlir::Value;
using Item = Outline::Item;

bool isUnindexed(mlir::Operation *user) {
  return user->getNumOperands() == (llvm::isa<StoreOp>(user) ? 2 : 1);
}

bool isScalar(LocalOp local) {
  return !isLong(local) && llvm::all_of(local->getUsers(), isUnindexed) && !hasOpenUse(local);
}

class Outliner {
public:
  /// Recurses on the depth of the nest.
  void read(ForOp loop, Outline &outline) {
    outline.loop = loop;
    outline.level = Levels{1} << std::min<size_t>(open_.size(), 63);
    outline.length = typicalLength(loop);
    varies_[loop.getIndex()] = outline.level;
    open_.emplace_back().outline = &outline;
    for (mlir::Operation &op : *loop.getBody())
      read(op);
    llvm::append_range(outline.touches, llvm::make_second_range(open_.back().touches));
    if (loop.getSequential())
      markCarries(open_.back());
    open_.pop_back();
  }

private:
  /// A loop whose body is being read.
  struct Open {
    int current() const { return static_cast<int>(outline->items.size()) - 1; }

    Outline *outline;
    /// The item that gives a value, or that last wrote a buffer.
    llvm::DenseMap<Value, int> sources;
    /// Each buffer that an item reads, or writes.
    llvm::SmallVector<std::pair<Value, int>> reads, writes;
    llvm::MapVector<Value, Outline::Touch> touches;
  };

  void read(mlir::Operation &op) {
    Outline &outline = *open_.back().outline;
    if (auto local = llvm::dyn_cast<LocalOp>(op)) {
      varies_[local] = 2 * outline.level - 1;
      for (Open &open : open_)
        open.outline->hasOnlyScalarLocals &= isScalar(local);
      return;
    }
    if (op.hasTrait<mlir::OpTrait::ConstantLike>())
      return;
    Item &item = outline.items.emplace_back(&op);
    item.lastUser = open_.back().current();
    if (auto loop = llvm::dyn_cast<ForOp>(op)) {
      item.kind = Item::Kind::Loop;
      item.inner = &outline.inner.emplace_back();
      return read(loop, outline.inner.back());
    }
    for (Value operand : op.getOperands())
      if (!llvm::isa<mlir::MemRefType>(operand.getType())) {
        item.varies |= varies_.lookup(operand);
        waitFor(operand, /*isInRegister=*/true);
      }
    if (auto load = llvm::dyn_cast<LoadOp>(op))
      readAccess(item, Item::Kind::Load, Address::of(load));
    else if (auto store = llvm::dyn_cast<StoreOp>(op))
      readAccess(item, Item::Kind::Store, Address::of(store));
    else
      item.instructions = instructionCount(&op);
    for (Value result : op.getResults()) {
      varies_[result] = item.varies;
      open_.back().sources[result] = open_.back().current();
    }
  }

  /// Makes the present op, and each loop round it, wait for the source of a value in its own body.
  void waitFor(Value value, bool isInRegister) {
    for (Open &open : open_) {
      auto source = open.sources.find(value);
      if (source == open.sources.end() || source->second == open.current())
        continue;
      std::vector<Item> &items = open.outline->items;
      if (!llvm::is_contained(items.back().inputs, source->second))
        items.back().inputs.push_back(source->second);
      if (isInRegister)
        items[source->second].lastUser = open.current();
    }
  }

  void readAccess(Item &item, Item::Kind kind, const Address &address) {
    item.kind = kind;
    item.address = address;
    item.isTakenApart = !address.terms.empty() && address.buffer.getDefiningOp<LocalOp>() &&
                        llvm::any_of(address.buffer.getUsers(), isUnindexed);
    Levels moves = 0;
    for (const Address::Term &term : address.terms) {
      moves |= varies_.lookup(term.index);
      item.scatters |= ForOp::of(term.index) ? 0 : varies_.lookup(term.index);
    }
    item.varies = moves | varies_.lookup(address.buffer);
    if (kind == Item::Kind::Load)
      waitFor(address.buffer, /*isInRegister=*/false);

    auto store = llvm::dyn_cast<StoreOp>(item.op);
    double elements = 1;
    for (Open &open : llvm::reverse(open_)) {
      Outline &outline = *open.outline;
      (store ? open.writes : open.reads).emplace_back(address.buffer, open.current());
      if (store)
        open.sources[address.buffer] = open.current();
      if (!item.reuse && (!(moves & outline.level) || open.touches.contains(address.buffer) ||
                          outline.loop.defines(address.buffer)))
        item.reuse = &outline;
      Outline::Touch &touch = open.touches[address.buffer];
      touch = {std::max(touch.elements, elements), touch.varies | item.varies,
               touch.isSum || (store && store.getCombine())};
      if (moves & outline.level)
        elements = std::min(elements * outline.length, static_cast<double>(sizeOf(address.buffer)));
    }
  }

  static void markCarries(const Open &open) {
    auto outerOf = [&](const auto &accesses) {
      llvm::SmallDenseSet<Value> buffers;
      for (Value buffer : llvm::make_first_range(accesses))
        if (!open.outline->loop.defines(buffer))
          buffers.insert(buffer);
      return buffers;
    };
    const auto read = outerOf(open.reads), written = outerOf(open.writes);
    for (auto [buffer, item] : open.reads)
      open.outline->items[item].readsCarry |= written.contains(buffer);
    for (auto [buffer, item] : open.writes)
      open.outline->items[item].writesCarry |= read.contains(buffer);
  }

  std::vector<Open> open_;
  llvm::DenseMap<Value, Levels> varies_;
};

} // namespace

std::unique_ptr<Outline> outlineOf(ForOp nest) {
  auto outline = std::make_unique<Outline>();
  Outliner().read(nest, *outline);
  return outline;
}

double typicalLength(ForOp loop) {
  // A limit is meant to be far above the steps that are taken.
  constexpr int64_t typicalSteps = 100;
  const auto length = static_cast<double>(
      loop.getCondition() ? std::min(loop.getLength(), typicalSteps) : loop.getLength());
  if (length < ppl::detail::longExtent)
    return length;
  // The classes start at 256, 2,048 and so on, and each stands for the length near its middle.
  return 96 * std::exp2(3 * std::floor(std::log2(length / 32) / 3));
}

bool isShort(ForOp loop) {
  return !loop.isOpen() && !loop.getChunked() && loop.getLength() < ppl::detail::longExtent;
}

} // namespace ppl::loop
