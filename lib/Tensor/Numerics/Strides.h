#pragma once

// Walking several row-major arrays in step.

#include "Tensor/Graph/Node.h"

#include <array>

namespace ppl::detail {

using Strides = std::vector<int64_t>;

/// The strides of a row-major array of these sizes when broadcast to `rank` axes: 0 for an axis of
/// size 1, or one that it lacks.
inline Strides broadcastStrides(std::span<const int64_t> sizes, size_t rank) {
  Strides strides(rank, 0);
  int64_t stride = 1;
  for (size_t i = 1; i <= sizes.size(); ++i) {
    int64_t size = sizes[sizes.size() - i];
    strides[rank - i] = size == 1 ? 0 : stride;
    stride *= size;
  }
  return strides;
}

inline Strides broadcastStrides(const Shape &shape, size_t rank) {
  return broadcastStrides(shape.peek(), rank);
}

/// Calls `visit` with the offsets into N arrays of each point of a grid, in row-major order.
template <size_t N, class Visit>
void forEachPoint(const std::vector<int64_t> &sizes, const std::array<Strides, N> &strides,
                  Visit visit) {
  std::vector<size_t> axes;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] == 0)
      return;
    if (sizes[axis] > 1)
      axes.push_back(axis);
  }
  std::array<int64_t, N> row{};
  if (axes.empty())
    return visit(row);

  std::array<int64_t, N> step{};
  for (size_t k = 0; k < N; ++k)
    step[k] = strides[k][axes.back()];
  int64_t length = sizes[axes.back()];
  axes.pop_back();
  std::vector<int64_t> index(axes.size(), 0);
  for (;;) {
    std::array<int64_t, N> point = row;
    for (int64_t i = 0; i < length; ++i) {
      visit(point);
      for (size_t k = 0; k < N; ++k)
        point[k] += step[k];
    }
    size_t level = axes.size();
    for (;; index[level] = 0) {
      if (level-- == 0)
        return;
      size_t axis = axes[level];
      bool carries = ++index[level] == sizes[axis];
      for (size_t k = 0; k < N; ++k)
        row[k] += strides[k][axis] * (carries ? 1 - sizes[axis] : 1);
      if (!carries)
        break;
    }
  }
}

} // namespace ppl::detail
