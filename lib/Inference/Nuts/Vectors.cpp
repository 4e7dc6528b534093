#include "Inference/Nuts/Vectors.h"

#include <cmath>

#ifdef __x86_64__
#define PPL_FOR_EACH_PROCESSOR [[gnu::target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")]]
#else
#define PPL_FOR_EACH_PROCESSOR
#endif

namespace ppl::detail {
namespace {

constexpr size_t block = Vectors::block;
using Lanes [[gnu::vector_size(block * sizeof(double)), gnu::may_alias]] = double;

[[gnu::always_inline]] inline const Lanes &at(const double *x, size_t i) {
  return *reinterpret_cast<const Lanes *>(x + i);
}
[[gnu::always_inline]] inline Lanes &at(double *x, size_t i) {
  return *reinterpret_cast<Lanes *>(x + i);
}
[[gnu::always_inline]] inline double total(const Lanes &x) {
  const auto four =
      __builtin_shufflevector(x, x, 0, 1, 2, 3) + __builtin_shufflevector(x, x, 4, 5, 6, 7);
  const auto two =
      __builtin_shufflevector(four, four, 0, 1) + __builtin_shufflevector(four, four, 2, 3);
  return two[0] + two[1];
}

} // namespace

PPL_FOR_EACH_PROCESSOR double leap(size_t size, const double *scale, const Leap &vectors) {
  const auto [position, gradient, before, kick, step, momentum, ahead, next] = vectors;
  const double whole = kick + step / 2;
  Lanes squares{};
  for (size_t i = 0; i < size; i += block) {
    const Lanes force = at(scale, i) * at(gradient, i);
    const Lanes level = at(before, i) + kick * force;
    const Lanes moving = at(before, i) + whole * force;
    at(next, i) = at(position, i) + step * at(scale, i) * moving;
    at(momentum, i) = level;
    at(ahead, i) = moving;
    squares += level * level;
  }
  return total(squares) / 2;
}

PPL_FOR_EACH_PROCESSOR void addProduct(size_t size, size_t count, const double *columns,
                                       const double *x, const double *base, double *out) {
  for (size_t i = 0; i < size; i += block) {
    // Several sums, so that no addition waits for the last.
    Lanes sums[4] = {at(base, i)};
    size_t column = 0;
    for (; column + 4 <= count; column += 4)
      for (size_t k = 0; k < 4; ++k)
        sums[k] += x[column + k] * at(columns, (column + k) * size + i);
    for (; column < count; ++column)
      sums[0] += x[column] * at(columns, column * size + i);
    at(out, i) = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
}

PPL_FOR_EACH_PROCESSOR void addScaled(size_t size, const double *scale, const double *x,
                                      const double *base, double *out) {
  for (size_t i = 0; i < size; i += block)
    at(out, i) = at(base, i) + at(scale, i) * at(x, i);
}

PPL_FOR_EACH_PROCESSOR void stretch(size_t size, size_t count, const double *directions,
                                    const double *factors, double *x) {
  // Two at a time share their passes over x. A last one that is alone is paired with itself.
  for (size_t k = 0; k < count; k += 2) {
    const bool isPair = k + 1 < count;
    const double *first = directions + k * size, *second = isPair ? first + size : first;
    Lanes alongFirst{}, alongSecond{};
    for (size_t i = 0; i < size; i += block) {
      alongFirst += at(first, i) * at(x, i);
      alongSecond += at(second, i) * at(x, i);
    }
    const double a = (factors[k] - 1) * total(alongFirst);
    const double b = isPair ? (factors[k + 1] - 1) * total(alongSecond) : 0;
    for (size_t i = 0; i < size; i += block)
      at(x, i) += a * at(first, i) + b * at(second, i);
  }
}

PPL_FOR_EACH_PROCESSOR bool joinTurns(size_t size, const Stretch &earlier, const Stretch &later,
                                      double *sum) {
  const Stretch a = earlier;
  const Stretch b = later;
  Lanes wholeStart{}, wholeEnd{}, headStart{}, headEnd{}, tailStart{}, tailEnd{};
  for (size_t i = 0; i < size; i += block) {
    const Lanes whole = at(a.sum, i) + at(b.sum, i);
    const Lanes head = at(a.sum, i) + at(b.first, i);
    const Lanes tail = at(a.last, i) + at(b.sum, i);
    wholeStart += whole * at(a.first, i);
    wholeEnd += whole * at(b.last, i);
    headStart += head * at(a.first, i);
    headEnd += head * at(b.first, i);
    tailStart += tail * at(a.last, i);
    tailEnd += tail * at(b.last, i);
    at(sum, i) = whole;
  }
  return total(wholeStart) <= 0 || total(wholeEnd) <= 0 || total(headStart) <= 0 ||
         total(headEnd) <= 0 || total(tailStart) <= 0 || total(tailEnd) <= 0;
}

PPL_FOR_EACH_PROCESSOR bool pairTurns(size_t size, const double *earlier, const double *later,
                                      double *sum) {
  Lanes start{}, end{};
  for (size_t i = 0; i < size; i += block) {
    const Lanes whole = at(earlier, i) + at(later, i);
    start += whole * at(earlier, i);
    end += whole * at(later, i);
    at(sum, i) = whole;
  }
  return total(start) <= 0 || total(end) <= 0;
}

PPL_FOR_EACH_PROCESSOR void accumulate(size_t size, const double *x, double count, double *mean,
                                       double *squares) {
  const double share = 1 / count;
  for (size_t i = 0; i < size; i += block) {
    const Lanes deviation = at(x, i) - at(mean, i);
    at(mean, i) += share * deviation;
    at(squares, i) += (1 - share) * deviation * deviation;
  }
}

PPL_FOR_EACH_PROCESSOR void setFourthRoots(size_t size, const double *__restrict numerator,
                                           const double *__restrict denominator,
                                           double *__restrict scale) {
  constexpr double limit = 1e60;
  for (size_t i = 0; i < size; i += block) {
    Lanes roots = at(numerator, i) / at(denominator, i);
    const auto usable = (roots > 0) & (roots < HUGE_VAL);
    roots = roots < limit ? roots : limit;
    roots = roots > 1 / limit ? roots : 1 / limit;
    for (size_t lane = 0; lane < block; ++lane)
      roots[lane] = std::sqrt(std::sqrt(roots[lane]));
    at(scale, i) = usable ? roots : at(scale, i);
  }
}

} // namespace ppl::detail
