#pragma once

#include "Codegen/NumberTable.h"

#include <array>

namespace ppl::codegen {

/// The first arguments of every function of a kernel. See Model/Abi.h.
enum Argument : uint8_t { Prepared, Scratch, Inputs, Outputs, Numbers };

struct Buffer {
  Position start;
  /// How many copies of each element there are, one for each lane. They lie side by side.
  int64_t copies = 1;
};

/// Finds a kernel's buffers in the arguments of one function, by code that serves other lengths of
/// the data too.
class Places {
public:
  Places(loop::KernelOp kernel, LaneBuilder &build, NumberTable &table, mlir::ValueRange arguments);

  /// A buffer in registers gets a new slot each time. `chunk` is the index of the loop with threads
  /// round the buffer, if there is one. It may take fewer `copies` than it has room for.
  Buffer place(mlir::Value buffer, mlir::Value chunk, int64_t copies);

  static int64_t copiesOf(mlir::Value buffer);
  /// Whether an op gives a buffer that is not in registers.
  static bool isInMemory(mlir::Operation *op);
  /// The elements from the start of a buffer to where the next one, or that of the next
  /// chunk, may start.
  static int64_t roomOf(mlir::Value buffer);

private:
  LaneBuilder &build_;
  NumberTable &table_;
  mlir::ValueRange arguments_;
  /// Where the long buffers in each argument end.
  std::array<std::set<int64_t>, Numbers> longEnds_;
};

} // namespace ppl::codegen
