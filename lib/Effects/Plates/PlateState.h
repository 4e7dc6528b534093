#pragma once

#include "ppl/Effects/Plate.h"

#include <atomic>

namespace ppl::detail {

/// What the copies of a Plate share.
struct PlateState {
  /// Values of `use` that are no axis.
  static constexpr int64_t unused = 0;
  static constexpr int64_t sequential = 1;

  std::string name;
  Location location;
  Size size;
  Size subsampleSize;
  Tensor indices;
  /// Whether the indices are arange(size), for any data.
  bool whole = false;
  /// size / subsampleSize. Undefined if that is 1 for any data.
  Tensor scale;

  /// `unused`, `sequential`, or the axis of a vectorised plate.
  std::atomic<int64_t> use = unused;
  /// The iterations so far. As in Pyro, a second loop over the plate counts on.
  std::atomic<int64_t> counter = 0;
};

/// The elements of `value` at a plate's indices along an axis, unless it broadcasts there.
Tensor selectIndices(const Plate &plate, const Tensor &value, int64_t axis, bool isWhole);

} // namespace ppl::detail
