#pragma once

// Small matrices in a batch, with one in each lane. Alone, each would fill no register, and would
// wait for one division after another.

#include "Tensor/Dense/Tiles.h"

#include <cmath>

namespace ppl::detail::dense {
namespace {

/// Beyond this many rows or columns, the tiles of one matrix are as fast.
inline constexpr int64_t largestInLanes = 16;

/// As many matrices as there are lanes, with the same element of each side by side.
class Interleaved {
public:
  using Packet = simd::packet_traits<double>::type;

  Interleaved(const double *matrices, int64_t rows, int64_t columns)
      : columns_(columns), count_(rows * columns) {
    forEachSquare([&](int64_t i) { transposeSquare({matrices + i, count_}, {at_[i], lanes}); },
                  [&](int64_t i, int lane) { at_[i][lane] = matrices[lane * count_ + i]; });
  }
  void writeTo(double *matrices) const {
    forEachSquare([&](int64_t i) { transposeSquare({at_[i], lanes}, {matrices + i, count_}); },
                  [&](int64_t i, int lane) { matrices[lane * count_ + i] = at_[i][lane]; });
  }

  double *place(int64_t i, int64_t j) { return at_[i * columns_ + j]; }
  Packet operator()(int64_t i, int64_t j) const {
    return simd::pload<Packet>(at_[i * columns_ + j]);
  }
  void set(int64_t i, int64_t j, Packet value) { simd::pstore(place(i, j), value); }

private:
  template <class Square, class Element>
  void forEachSquare(Square square, Element element) const {
    int64_t i = 0;
    for (; i + lanes <= count_; i += lanes)
      square(i);
    for (; i < count_; ++i)
      for (int lane = 0; lane < lanes; ++lane)
        element(i, lane);
  }

  alignas(Packet) double at_[largestInLanes * largestInLanes][lanes];
  int64_t columns_, count_;
};

/// How many matrices of a batch to take in lanes.
inline int64_t inLanes(int64_t batch, int64_t size, int64_t columns) {
  return size > 0 && size <= largestInLanes && columns <= largestInLanes ? batch - batch % lanes
                                                                         : 0;
}

inline int64_t factoriseInLanes(const double *x, double *lower, int64_t batch, int64_t size) {
  using Packet = Interleaved::Packet;
  const int64_t done = inLanes(batch, size, size);
  for (int64_t first = 0; first < done; first += lanes) {
    Interleaved a(x + first * size * size, size, size);
    for (int64_t j = 0; j < size; ++j) {
      for (int64_t i = j; i < size; ++i) {
        Packet known = simd::pset1<Packet>(0);
        for (int64_t k = 0; k < j; ++k)
          known = simd::pmadd(a(i, k), a(j, k), known);
        a.set(i, j, simd::psub(a(i, j), known));
      }
      // Eigen's square root of a packet may be approximate.
      for (int lane = 0; lane < lanes; ++lane)
        a.place(j, j)[lane] = std::sqrt(a.place(j, j)[lane]);
      for (int64_t i = j + 1; i < size; ++i) {
        a.set(i, j, simd::pdiv(a(i, j), a(j, j)));
        a.set(j, i, simd::pset1<Packet>(0));
      }
    }
    a.writeTo(lower + first * size * size);
  }
  return done;
}

inline int64_t solveInLanes(const double *lower, const double *b, double *out, int64_t batch,
                            int64_t size, int64_t columns, bool transpose) {
  using Packet = Interleaved::Packet;
  const int64_t done = inLanes(batch, size, columns);
  auto inOrder = [&](int64_t step) { return transpose ? size - 1 - step : step; };
  for (int64_t first = 0; first < done; first += lanes) {
    const Interleaved a(lower + first * size * size, size, size);
    Interleaved x(b + first * size * columns, size, columns);
    for (int64_t step = 0; step < size; ++step)
      for (int64_t i = inOrder(step), j = 0; j < columns; ++j) {
        Packet known = simd::pset1<Packet>(0);
        for (int64_t earlier = 0; earlier < step; ++earlier) {
          const int64_t k = inOrder(earlier);
          known = simd::pmadd(transpose ? a(k, i) : a(i, k), x(k, j), known);
        }
        x.set(i, j, simd::pdiv(simd::psub(x(i, j), known), a(i, i)));
      }
    x.writeTo(out + first * size * columns);
  }
  return done;
}

} // namespace
} // namespace ppl::detail::dense
