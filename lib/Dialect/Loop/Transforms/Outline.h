#pragma once

// What the cost of a loop nest depends on, whichever way it runs. The search for the best way
// reads this many times, and the IR only once.

#include "Dialect/Loop/IR/Ops.h"

#include <list>

namespace ppl::loop {

/// A set of the loops round an op, with a bit for each depth.
using Levels = uint64_t;

struct Outline {
  /// An op directly in the loop's body.
  struct Item {
    enum class Kind : uint8_t { Arithmetic, Load, Store, Loop };

    mlir::Operation *op;
    Kind kind = Kind::Arithmetic;
    /// The loops in whose iterations its result, or the element that it writes, differs.
    Levels varies = 0;
    /// The earlier items that it waits for, and the last that takes its result.
    llvm::SmallVector<int, 3> inputs;
    int lastUser = 0;
    /// Whether it reads or writes what one iteration of a sequential loop hands to the next.
    bool readsCarry = false;
    bool writesCarry = false;

    /// Of arithmetic.
    int64_t instructions = 0;

    // Of a load or a store.
    Address address;
    /// The loops that its computed indices depend on.
    Levels scatters = 0;
    /// Whether some other access names a single element of its local.
    bool isTakenApart = false;
    /// The innermost loop within one iteration of which it returns to an element, if any.
    const Outline *reuse = nullptr;

    /// Of a loop.
    const Outline *inner = nullptr;
  };

  /// Memory that one iteration touches.
  struct Touch {
    double elements = 0;
    Levels varies = 0;
    bool isSum = false;
  };

  ForOp loop;
  /// The loop's own bit.
  Levels level = 1;
  /// See typicalLength().
  double length = 0;
  std::vector<Item> items;
  std::list<Outline> inner;
  llvm::SmallVector<Touch> touches;
  /// Whether all locals in it can stay in registers, as iterations that run abreast require.
  bool hasOnlyScalarLocals = true;
};

std::unique_ptr<Outline> outlineOf(ForOp nest);

/// The iterations of a loop. Long loops are put in classes, each eight times as long as the last,
/// so that data of another length seldom needs other code.
double typicalLength(ForOp loop);

/// Whether the code has the loop's extent as a constant.
bool isShort(ForOp loop);

} // namespace ppl::loop
