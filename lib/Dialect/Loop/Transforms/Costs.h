#pragma once

// The cost model. An iteration takes the time that the busiest unit of the processor needs, or the
// time of the chain of instructions that wait for each other, whichever is greater, and half of the
// other, since the two never overlap perfectly. Values beyond the registers cost loads and stores,
// and an element that is touched again costs the bandwidth of the cache that still holds it.

#include "Dialect/Loop/Transforms/Machine.h"
#include "Dialect/Loop/Transforms/Outline.h"

namespace ppl::loop {

/// The instructions that an arithmetic op expands to, for one register.
int64_t instructionCount(mlir::Operation *op);

/// Whether an item is a function with no inline form, which is called for each lane.
bool isCalled(const Outline::Item &item);

/// How the loops round an op run, as far as its cost depends on that.
struct Setting {
  /// The loop with lanes, or null.
  const Outline *across = nullptr;
  int64_t lanes = 1;
  /// Whether the live lanes are known only at run time.
  bool isMasked = false;
  bool isSpread = false;
  /// Whether a sum has an accumulator for each register of the vector, or one for them all.
  bool hasWideSums = false;
  /// The loop that runs abreast, or null.
  const Outline *abreast = nullptr;
  int64_t rows = 1;
  /// Locals that are priced as if they had whichever layout suits each access.
  const llvm::DenseSet<mlir::Value> *movable = nullptr;
};

/// One run of a loop.
struct Estimate {
  double cycles = 0;
  /// The further cycles until its last result is ready, in which other work can go on.
  double latency = 0;
  /// The instructions that it executes, and that its code has.
  double instructions = 0;
  double code = 0;
  /// The cycles and code that clear and fold accumulators round the enclosing loop with lanes.
  double foldCycles = 0;
  double foldCode = 0;
};

/// The cost of `trips` iterations of a body, given that of each loop in it.
Estimate estimate(const Machine &machine, const Outline &body, const Setting &setting,
                  llvm::ArrayRef<Estimate> inner, double trips, bool isUnrolled);

/// Whether the lanes of a setting would touch a buffer one at a time, although another layout of it
/// could put them side by side.
bool isStrided(const Outline::Item &access, const Setting &setting);

/// The elements of the accumulator that each lane gets for a store, if one pays.
std::optional<int64_t> laneAccumulatorSize(const Machine &machine, StoreOp store,
                                           const Setting &setting);

} // namespace ppl::loop
