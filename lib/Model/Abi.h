#pragma once

// What generated code and its callers agree on. Sizes and offsets count 8-byte elements, and an
// integer or a boolean is an int64_t in the place of a double.

#include <cstdint>
#include <string>
#include <vector>

namespace ppl::detail {

/// Writes the outputs and returns the objective. It allocates nothing, throws nothing, and keeps
/// nothing between calls. No two of the arrays overlap. `numbers` is MemoryPlan::numbers.
using EvalFunction = double (*)(const double *prepared, double *scratch, const double *inputs,
                                double *outputs, const int64_t *numbers);

/// `prepared` and `scratch`, and each buffer in them, start and end at a multiple of this.
constexpr int64_t bufferAlignment = 8;

/// A loop or a buffer of this length or more is long: the code takes its length at run time.
constexpr int64_t longExtent = 64;

/// A buffer in `prepared`: the elements on a strided grid of one result of the bind program. A
/// point past the end of that is zero.
struct PreparedArray {
  std::string key;
  int64_t offset = 0;
  int64_t start = 0;
  std::vector<int64_t> extents;
  std::vector<int64_t> strides;
};

struct MemoryPlan {
  std::vector<PreparedArray> arrays;
  int64_t preparedSize = 0;
  int64_t scratchSize = 0;
  /// The extents, offsets, strides and literals that the code leaves open. A real is its bits.
  std::vector<int64_t> numbers;
};

} // namespace ppl::detail
