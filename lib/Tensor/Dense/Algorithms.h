#pragma once

// The dense linear algebra of one Build, computed a tile at a time.

#include "Tensor/Dense/Builds.h"
#include "Tensor/Dense/Tiles.h"

#include <algorithm>
#include <cmath>

namespace ppl::detail::dense {
namespace {

enum class Triangle : uint8_t { Lower, Upper };

/// Writes one triangle of a matrix, transposed, over the other triangle of `to`.
template <Triangle Read>
void mirror(Source from, Target to, int64_t size) {
  auto copy = [&](int64_t i, int64_t j) {
    if constexpr (Read == Triangle::Lower)
      to(j, i) = from(i, j);
    else
      to(i, j) = from(j, i);
  };
  int64_t whole = size - size % lanes;
  for (int64_t i = 0; i < whole; i += lanes)
    for (int64_t j = 0; j < i; j += lanes)
      if constexpr (Read == Triangle::Lower)
        transposeSquare(from.from(i, j), to.from(j, i));
      else
        transposeSquare(from.from(j, i), to.from(i, j));
  for (int64_t i = 0; i < size; ++i)
    for (int64_t j = i < whole ? i - i % lanes : 0; j <= i; ++j)
      copy(i, j);
}

inline void multiply(const double *a, const double *b, double *out, int64_t rows, int64_t inner,
                     int64_t columns) {
  if (inner == 0)
    std::fill_n(out, rows * columns, 0.0);
  // A block of `a` stays in the L2 cache, while each strip of `b` stays in L1.
  constexpr int64_t blockDepth = 192, blockRows = 96;
  for (int64_t k = 0; k < inner; k += blockDepth)
    for (int64_t top = 0; top < rows; top += blockRows)
      forEachStrip(0, columns, [&]<int Width>(int64_t j) {
        forEachBand(top, std::min(top + blockRows, rows), [&]<int Height>(int64_t i) {
          Tile<Height, Width>::multiply(
              Strided{a, inner, 1}.from(i, k), Source{b, columns}.from(k, j),
              std::min(inner - k, int64_t{blockDepth}), Target{out, columns}.from(i, j), k > 0);
        });
      });
}

template <int Width>
void solveStrip(Strided lower, Source b, Target x, int64_t size, bool transpose) {
  if (transpose) {
    // From the last row and column back, the transpose is a lower triangle too.
    lower = {lower.from(size - 1, size - 1).data, -lower.across, -lower.down};
    b = {&b(size - 1, 0), -b.down};
    x = {&x(size - 1, 0), -x.down};
  }
  forEachBand(0, size, [&]<int Height>(int64_t i) { Tile<Height, Width>::solve(lower, b, x, i); });
}

inline void solve(const double *lower, const double *b, double *out, int64_t size, int64_t columns,
                  bool transpose) {
  if (size > 0)
    forEachStrip(0, columns, [&]<int Width>(int64_t j) {
      solveStrip<Width>({lower, size, 1}, {b + j, columns}, {out + j, columns}, size, transpose);
    });
}

/// Computes the diagonal block of Lᵀ at row `first`, given the rows before. False if not definite.
template <int Height>
bool factoriseCorner(Strided lower, Target upper, int64_t first) {
  double known[Height][Height];
  Tile<Height, Height>::multiply(lower.from(first, 0), upper.from(0, first), first,
                                 {known[0], Height}, false);
  Target corner = upper.from(first, first);
#pragma GCC unroll 8
  for (int i = 0; i < Height; ++i) {
    double pivot = corner(i, i) - known[i][i];
    if (!(pivot > 0))
      return false;
    double root = corner(i, i) = std::sqrt(pivot);
#pragma GCC unroll 8
    for (int j = i + 1; j < Height; ++j) {
      double element = corner(i, j) = (corner(i, j) - known[i][j]) / root;
#pragma GCC unroll 8
      for (int k = i + 1; k <= j; ++k)
        known[k][j] += corner(i, k) * element;
    }
  }
  return true;
}

/// Cholesky factorisation. It builds Lᵀ by solving L Lᵀ = x for it, with the triangular solver.
inline bool factorise(const double *x, double *out, int64_t size) {
  Target upper{out, size};
  Strided lower{out, 1, size};
  mirror<Triangle::Lower>({x, size}, upper, size);
  bool definite = true;
  forEachBand(0, size, [&]<int Height>(int64_t i) {
    definite = definite && factoriseCorner<Height>(lower, upper, i);
    if (definite)
      forEachStrip(i + Height, size, [&]<int Width>(int64_t j) {
        Tile<Height, Width>::solve(lower, upper.from(0, j), upper.from(0, j), i);
      });
  });
  mirror<Triangle::Upper>(upper, upper, size);
  for (int64_t i = 0; i < size; ++i)
    for (int64_t j = i + 1; j < size; ++j)
      upper(i, j) = 0;
  return definite;
}

/// Inverts L Lᵀ. A trailing block of the inverse depends only on that block of L, so each strip is
/// solved from the diagonal down, for a third of the work of solving against the identity.
inline void invert(const double *lower, double *out, int64_t size) {
  Target inverse{out, size};
  forEachStrip(0, size, [&]<int Width>(int64_t j) {
    Target strip = inverse.from(j, j);
    for (int64_t i = 0; i < size - j; ++i)
      for (int k = 0; k < Width; ++k)
        strip(i, k) = 0;
    for (int i = 0; i < Width; ++i)
      strip(i, i) = 1;
    for (bool transpose : {false, true})
      solveStrip<Width>(Strided{lower, size, 1}.from(j, j), strip, strip, size - j, transpose);
  });
  mirror<Triangle::Lower>(inverse, inverse, size);
}

} // namespace
} // namespace ppl::detail::dense
