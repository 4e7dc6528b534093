#pragma once

// Horner's rule, with a polynomial in each lane.

#include "Tensor/Dense/Tiles.h"

namespace ppl::detail::dense {
namespace {

inline void polynomials(const double *coefficients, const double *z, double *totals,
                        double *moments, int64_t terms, int64_t count, bool isShared) {
  // Each step waits for the last, so four registers run abreast.
  forEachPart<4 * lanes, 2>(0, count, [&]<int Width>(int64_t first) {
    using Packet = typename Packed<Width>::type;
    constexpr int step = Packed<Width>::size, packets = Width / step;
    Packet at[packets], value[packets] = {}, slope[packets] = {};
    unrolled<packets>([&](int i) { at[i] = simd::ploadu<Packet>(z + first + i * step); });
    for (int64_t n = terms - 1; n >= 0; --n)
      unrolled<packets>([&](int i) {
        slope[i] = simd::pmadd(slope[i], at[i], value[i]);
        value[i] = simd::pmadd(
            value[i], at[i],
            isShared ? simd::pset1<Packet>(coefficients[n])
                     : simd::ploadu<Packet>(coefficients + n * count + first + i * step));
      });
    unrolled<packets>([&](int i) {
      simd::pstoreu(totals + first + i * step, value[i]);
      simd::pstoreu(moments + first + i * step, simd::pmul(slope[i], at[i]));
    });
  });
}

} // namespace
} // namespace ppl::detail::dense
