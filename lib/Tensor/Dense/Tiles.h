#pragma once

// Blocks of a matrix that fit in registers, on the vector packets that Eigen's own kernels are made
// of. Its blocked routines are not used: they take their buffers from the heap, and at the sizes
// that models have they spend much of their time in filling them.
//
// Each file that includes this is built for another instruction set, and so must share no symbol
// with the rest of the program. All that is here has internal linkage, and the file defines `Eigen`
// as a name of its own.

#include <Eigen/Core>

#include <cstdint>

namespace ppl::detail::dense {
namespace {

namespace simd = Eigen::internal;

/// Doubles in a register.
inline constexpr int lanes = simd::packet_traits<double>::size;
/// A full tile takes half of the registers.
inline constexpr int tileRows = lanes == 8 ? 8 : 4;
inline constexpr int tileColumns = 2 * lanes;

/// A matrix with any strides, which is read an element at a time.
struct Strided {
  double operator()(int64_t i, int64_t j) const { return data[i * down + j * across]; }
  Strided from(int64_t i, int64_t j) const { return {data + i * down + j * across, down, across}; }

  const double *data;
  int64_t down, across;
};

/// The widest packet that `Width` doubles fill.
template <int Width>
struct Packed : simd::find_best_packet<double, Width> {
  static constexpr int size = Width < lanes ? Width : lanes;
};
template <>
struct Packed<1> {
  using type = double;
  static constexpr int size = 1;
};

/// A matrix with contiguous rows, which are read and written in packets.
template <class Real>
struct MatrixView {
  Real &operator()(int64_t i, int64_t j) const { return data[i * down + j]; }
  MatrixView from(int64_t i, int64_t j) const { return {data + i * down + j, down}; }
  operator MatrixView<const double>() const { return {data, down}; }

  Real *data;
  int64_t down;
};
using Source = MatrixView<const double>;
using Target = MatrixView<double>;

/// Cuts a range into parts of `Size`, and what is left into smaller ones, each `Ratio` times less.
/// `visit` takes the size as a template argument, and the start.
template <int Size, int Ratio, class Visit>
void forEachPart(int64_t start, int64_t stop, Visit visit) {
  for (; start + Size <= stop; start += Size)
    visit.template operator()<Size>(start);
  if constexpr (Size > 1)
    forEachPart<Size / Ratio, Ratio>(start, stop, visit);
}

template <class Visit>
void forEachStrip(int64_t start, int64_t stop, Visit visit) {
  forEachPart<tileColumns, 2>(start, stop, visit);
}

template <class Visit>
void forEachBand(int64_t start, int64_t stop, Visit visit) {
  forEachPart<tileRows, tileRows>(start, stop, visit);
}

/// A loop whose counter is a constant in each copy of the body, so that arrays stay in registers.
template <int Count, class Body>
[[gnu::always_inline]] inline void unrolled(Body body) {
#pragma GCC unroll 8
  for (int i = 0; i < Count; ++i)
    body(i);
}

template <int Height, int Width>
struct Tile {
  using Packet = typename Packed<Width>::type;
  static constexpr int step = Packed<Width>::size;
  static constexpr int packets = Width / step;

  static Packet load(Source x, int64_t i, int j) { return simd::ploadu<Packet>(&x(i, j * step)); }
  void store(Target x, int i, int j) const { simd::pstoreu(&x(i, j * step), rows[i][j]); }
  void addTo(int i, double factor, const Packet *row) {
    Packet spread = simd::pset1<Packet>(factor);
    unrolled<packets>([&](int j) { rows[i][j] = simd::pmadd(spread, row[j], rows[i][j]); });
  }

  /// The product of `depth` columns of a and as many rows of b.
  [[gnu::always_inline]] Tile(Strided a, Source b, int64_t depth) {
    for (int64_t k = 0; k < depth; ++k) {
      Packet row[packets];
      unrolled<packets>([&](int j) { row[j] = load(b, k, j); });
      unrolled<Height>([&](int i) { addTo(i, a(i, k), row); });
    }
  }

  [[gnu::noinline]] static void multiply(Strided a, Source b, int64_t depth, Target out,
                                         bool adds) {
    Tile tile(a, b, depth);
    unrolled<Height>([&](int i) {
      unrolled<packets>([&](int j) {
        if (adds)
          tile.rows[i][j] = simd::padd(tile.rows[i][j], load(out, i, j));
        tile.store(out, i, j);
      });
    });
  }

  /// Solves lower x = b for the rows from `first` on, given those before. b may be x itself.
  /// Nothing above the diagonal is read, and no row of x meets a later one, which may be NaN.
  [[gnu::noinline]] static void solve(Strided lower, Source b, Target x, int64_t first) {
    Tile tile(lower.from(first, 0), x, first);
    Strided corner = lower.from(first, first);
    unrolled<Height>([&](int i) {
      Packet pivot = simd::pset1<Packet>(corner(i, i));
      unrolled<packets>([&](int j) {
        tile.rows[i][j] = simd::pdiv(simd::psub(load(b, first + i, j), tile.rows[i][j]), pivot);
        tile.store(x.from(first, 0), i, j);
      });
      unrolled<Height>([&](int later) {
        if (later > i)
          tile.addTo(later, corner(later, i), tile.rows[i]);
      });
    });
  }

  Packet rows[Height][packets] = {};
};

/// Writes the transpose of a square of `lanes` rows.
inline void transposeSquare(Source from, Target to) {
  using Packet = simd::packet_traits<double>::type;
  simd::PacketBlock<Packet, lanes> square;
  unrolled<lanes>([&](int i) { square.packet[i] = simd::ploadu<Packet>(&from(i, 0)); });
  simd::ptranspose(square);
  unrolled<lanes>([&](int i) { simd::pstoreu(&to(i, 0), square.packet[i]); });
}

} // namespace
} // namespace ppl::detail::dense
