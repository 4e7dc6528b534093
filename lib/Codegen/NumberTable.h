#pragma once

#include "Codegen/LaneBuilder.h"

#include <map>
#include <set>

namespace ppl::codegen {

/// The attribute of a lowered kernel that holds its table, with each real by its bits.
constexpr llvm::StringLiteral numbersAttribute = "numbers";

/// Keeps the numbers that may follow the length of the data out of a kernel's code, which reads
/// them from a table instead. Which numbers those are is a guess: a wrong one costs a compilation
/// or a load, and never changes a result.
class NumberTable {
public:
  /// Equal numbers share an entry only in the same role, so coincidences seldom change the code.
  enum class Role : uint8_t {
    Extent,
    Stride,
    Offset,
    Integer,
    Real,
    Room,
    Start,
    Length,
    Threads,
    Zero
  };

  /// `table` is an argument of the function that `build` writes. All the functions of a kernel
  /// append to the same `numbers`.
  NumberTable(loop::KernelOp kernel, LaneBuilder &build, mlir::Value table, loop::Counts &numbers);

  /// Loads an entry as an index, ahead of all open loops. Each `variant` counts as another role.
  mlir::Value index(Role role, const loop::Count &number, unsigned variant = 0);
  /// A scalar literal: a constant in the code if it is trivial, and otherwise a table entry.
  mlir::Value literal(mlir::TypedAttr value);
  /// As literal(), for an i64 that may be open.
  mlir::Value integer(const loop::Count &number);

  /// Whether a stride or an offset could be a multiple of a long extent, or near one.
  bool isLarge(int64_t distance) const { return distance >= leastLarge_; }
  /// Moves a position in a buffer by an offset. Large offsets that are near each other share an
  /// entry, so that LLVM knows how they differ.
  Position shift(Position position, mlir::Value buffer, int64_t offset);

private:
  mlir::Value entry(Role role, const loop::Count &bits, unsigned variant, mlir::Type type);

  LaneBuilder &build_;
  mlir::Value table_;
  loop::Counts &numbers_;
  int64_t leastLarge_ = INT64_MAX;
  std::map<std::tuple<Role, unsigned, int64_t, const void *>, mlir::Value> entries_;
  /// The offsets in each buffer that have entries.
  llvm::DenseMap<mlir::Value, std::set<int64_t>> anchors_;
};

} // namespace ppl::codegen
