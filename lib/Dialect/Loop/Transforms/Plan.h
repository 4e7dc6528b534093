#pragma once

#include "Dialect/Loop/Transforms/Costs.h"

namespace ppl::loop {

/// The most iterations that are ever written out.
constexpr int64_t mostUnrolled = 16;

/// How one loop runs.
struct Manner {
  const Outline *outline;
  /// That of its body, in which this loop may be the one with lanes, or the one that runs abreast.
  Setting setting;
  bool isUnrolled = false;
  /// The lanes for what is left after the whole vectors, or 0 if there is no need for fewer.
  int64_t tail = 0;
};

struct Plan {
  Estimate cost;
  /// The cycles of the whole kernel that it accounts for, with its code at a price.
  double score = std::numeric_limits<double>::infinity();
  /// Those of a loop and of all loops in it, with outer ones first.
  std::vector<Manner> manners;
};

/// The cheapest way to run a nest. See Setting for `movable`.
Plan planNest(const Machine &machine, const Outline &nest,
              const llvm::DenseSet<mlir::Value> *movable = nullptr);

} // namespace ppl::loop
