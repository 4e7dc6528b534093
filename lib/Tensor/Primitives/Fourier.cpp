// The Fourier transforms of real series, all from the Hartley transform H. That takes reals to as
// many reals, is its own transpose, and is n times its own inverse. The real part of a Fourier
// transform is the even part of H, and the imaginary part is minus its odd part.

#include "Tensor/Numerics/Series.h"
#include "Tensor/Operations/Arguments.h"
#include "Tensor/Primitives/Rules.h"

namespace ppl {

using namespace detail;
using namespace rules;

namespace {

/// (x), along its last axis.
extern const Op Hartley;

// clang-format off
constexpr Primitive table[] = {
    kernel({.name = "hartley", .arity = 1,
            .infer = [](Node &node) {
              requireRank(node.operands[0], 1, "fft");
              node.shape = operand(node, 0).shape;
            },
            .reverse = [](T, const Adjoint &g, size_t) {
              return Adjoint{apply(Hartley, {g.selected()}), derivatives::anyLive(g, -1), true};
            },
            .forward = linear, .axis = leadingAxes<1>, .batch = batchInFull, .cost = 50,
            .kernel = {
              [](const Node &node) {
                const Extent n(node.shape[-1]);
                return ArrayKernel::Call{{countOf(node.shape.dropLast(1)), n},
                                         n * arrays::hartleyWork};
              },
              [](Element *const *x, const int64_t *n) {
                arrays::hartley(&x[0]->real, &x[2]->real, &x[1]->real, n[0], n[1]);
              }},
            .example = [](ExampleInput x) { return apply(Hartley, {x({2, 6})}); }}),
};
// clang-format on

constinit const Op Hartley = row(table, "hartley");

Tensor take(T x, T positions) { return gather(x, -1, withRank(positions, x.rank())); }

/// Element -k of each series, counted round from its end, for each k below `count`.
Tensor mirrored(T x, const Size &count) {
  const Tensor k = arange(count);
  return take(x, where(k == 0, 0, x.size(-1) - k));
}

FftResult firstCoefficients(T x, const Size &count) {
  const Tensor h = apply(Hartley, {cast(x, DType::Real)});
  const Tensor own = slice(h, -1, 0, count), other = mirrored(h, count);
  return {0.5 * (own + other), 0.5 * (other - own)};
}

Size halfOf(const Size &length) { return floorDivide(length, 2) + 1; }

/// The two parts of some coefficients, in one shape.
FftResult coefficients(T real, T imag, std::string_view call) {
  const Shape shape = commonBatch({real.shape(), imag.shape()}, 0, call);
  const FftResult both{inBatch(real, shape, 0), inBatch(imag, shape, 0)};
  requireSeries(both.real, call);
  return both;
}

} // namespace

namespace detail {
extern constinit const Family fourierFamily = table;
} // namespace detail

template <>
FftResult fft(const Operand &x) {
  LocationScope scope(x);
  requireSeries(x, "fft");
  return firstCoefficients(x, x.size(-1));
}

template <>
FftResult rfft(const Operand &x) {
  LocationScope scope(x);
  requireSeries(x, "rfft");
  return firstCoefficients(x, halfOf(x.size(-1)));
}

template <>
Tensor ifft(const Operand &real, const Operand &imag) {
  LocationScope scope(real);
  const auto [a, b] = coefficients(real, imag, "ifft");
  const Size n = a.size(-1);
  return apply(Hartley, {(a - b) + mirrored(a + b, n)}) / (2 * n);
}

template <>
Tensor irfft(const Operand &real, const Operand &imag, const Size &length) {
  LocationScope scope(real);
  const auto [a, b] = coefficients(real, imag, "irfft");
  if (!mayBeAtMost(1, length))
    mismatch("irfft needs a length of at least 1, but it is {}", length.peek());
  if (const Size count = halfOf(length); !compatible(a.size(-1), count))
    mismatch("irfft needs {} coefficients for a length of {}, but their shape is {}",
             describe(count), describe(length), a.shape().str());
  const Tensor k = arange(length), stored = minimum(k, length - k);
  const Tensor odd = mulOrZero(where(k == 0, 0, sign(2 * k - length)), take(b, stored));
  return apply(Hartley, {take(a, stored) + odd}) / length;
}

} // namespace ppl
