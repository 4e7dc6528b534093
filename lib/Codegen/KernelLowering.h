#pragma once

// A value is a vector if it depends on the index of a loop with lanes, and otherwise stays a
// scalar. What may follow the length of the data comes from a NumberTable.

#include "Codegen/LogProduct.h"
#include "Codegen/Places.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace ppl::codegen {

/// Writes one function: that of a kernel, or of the body of one of its loops with threads.
class KernelLowering {
public:
  KernelLowering(loop::KernelOp kernel, loop::Counts &numbers)
      : kernel_(kernel), build_(kernel.getLoc(), kernel), numbers_(numbers) {}

  void run();

private:
  using Address = loop::Address;
  using Combine = loop::Combine;
  using Role = NumberTable::Role;
  using Value = mlir::Value;

  struct LoopIndex {
    int64_t constant = 0;
    Value variable;
  };
  /// An index times a stride, which is a constant or, if it is large, an entry of the table.
  struct Term {
    int64_t stride = 0;
    Value largeStride;
    Value index;
  };
  /// An address in every lane: that of the first, and how the others differ from it.
  struct LaneAddress {
    bool isUniform() const { return stride == 0 && terms.empty(); }
    bool isConsecutive() const { return stride == 1 && terms.empty(); }

    Position first;
    int64_t copies = 1;
    int64_t stride = 0;
    /// Further terms that differ by lane. A null index stands for the number of the lane.
    llvm::SmallVector<Term> terms;
  };

  /// What each value of the kernel is in the iteration that is being written.
  struct Meaning {
    Value value;
    Buffer buffer;
    LoopIndex index;
    /// Where a vector of consecutive elements was loaded from.
    std::optional<Position> source;
  };

  Meaning &meaningOf(Value value);
  void openFunction(llvm::StringRef name, mlir::TypeRange more, mlir::TypeRange results);
  void place(Value buffer) {
    meaningOf(buffer).buffer =
        places_->place(buffer, chunk_, copiesInUse(Places::copiesOf(buffer)));
  }
  /// Of the copies of a local, a tail with fewer lanes uses only the first.
  int64_t copiesInUse(int64_t copies) const {
    return laneIndex_ ? std::min(copies, lanes_) : copies;
  }

  LogProduct productIn(Value buffer);

  /// The lowered value. A literal is loaded at its first use, so as not to hold a register early.
  Value valueOf(Value value);
  void lowerBlock(mlir::Block &block);
  void lowerInRow(mlir::Operation &op);
  void define(Value value, Value lowered) { meaningOf(value).value = lowered; }

  void lower(loop::LocalOp local);
  void iterate(loop::ForOp loop, int64_t constant, Value variable);
  Value chunkLength(loop::ForOp loop) { return table_->index(Role::Length, loop.getLength()); }

  /// The trip count of a long loop, within this chunk if it is chunked. Null for a short loop.
  Value countOf(loop::ForOp loop);
  mlir::func::FuncOp writeChunk(loop::ForOp loop);
  void lowerWithThreads(loop::ForOp loop);
  void lowerAbreast(loop::ForOp loop, Value end);
  /// The condition of a loop in each live lane, over all rows.
  Value flagsIn(Value buffer);
  void lower(loop::ForOp loop);

  /// `end` is the extent of a long loop, and null for a short one.
  void lowerWithLanes(loop::ForOp loop, Value end);
  /// Returns the first iteration that is left.
  LoopIndex lowerWholeVectors(loop::ForOp loop, Value end);
  void lower(loop::CallOp call);
  void callRuntime(llvm::StringRef routine, llvm::ArrayRef<Value> arguments);

  // Defined in LowerAccesses.cpp.
  Position advance(const Position &position, Value steps, const Term &term);
  Position advance(const Position &position, int64_t steps, const Term &term);
  LaneAddress resolve(const Address &address, bool isPacked = false);

  /// The constant part of a lane's distance from the first.
  static int64_t distanceTo(const LaneAddress &address, int64_t lane);

  /// Adds to a position a zero that LLVM cannot see through, to force a new load. LLVM would
  /// otherwise keep the value that it read there before, and spill it.
  Position afresh(const Position &position);
  /// A lane that may turn out to be dead gets the position of the first.
  Position positionIn(const LaneAddress &address, int64_t lane, bool isStore);

  /// Whether the dead lanes of a consecutive access fall into the padding after its buffer. It then
  /// needs no mask, which would keep a load from taking its value from an earlier store.
  bool endsInPadding(const Address &address);
  Value zeroDeadLanes(Value value);
  /// While a block of packed data is read for the second time, memory would be idle.
  void prefetchNextBlock(const Address &packed, const LaneAddress &address);
  Value lower(loop::LoadOp load);

  /// Writes consecutive elements. Lanes beyond the first `width` combine into those again.
  void write(const Position &position, Value value, std::optional<Combine> combine, int64_t width,
             Value mask = {});
  Value lastLiveLane(Value value);
  void lower(loop::StoreOp store);
  Value lower(loop::FoldOp fold);

  loop::KernelOp kernel_;
  LaneBuilder build_;
  loop::Counts &numbers_;
  mlir::func::FuncOp function_;
  std::optional<NumberTable> table_;
  std::optional<Places> places_;
  /// Keyed by the kernel's value and the row (see `abreast_`).
  llvm::DenseMap<std::pair<Value, int64_t>, Meaning> meanings_;
  llvm::DenseMap<Value, loop::LoadOp> firstReaders_;
  /// In the body of a loop with threads, its index.
  Value chunk_;
  // The loop that runs abreast round the present op, if there is one. Each of the iterations that
  // are being written together is a row.
  loop::ForOp abreast_;
  int64_t rows_ = 1;
  int64_t row_ = 0;
  // The index and the lanes of the enclosing loop with lanes, if there is one.
  Value laneIndex_;
  int64_t lanes_ = 1;
  int64_t liveLanes_ = 1;
  /// How many iterations apart the lanes are, if they are spread.
  Value laneDistance_;
  /// The mask of the live lanes, or null if no lane is past the end of the loop.
  Value mask_;
  /// The number of live lanes where it is known only at run time, in place of `liveLanes_`.
  Value liveCount_;
  /// In a tail that takes several iterations, how far this one is into its block of packed data.
  Value withinBlock_;
};

} // namespace ppl::codegen
