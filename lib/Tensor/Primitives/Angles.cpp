// The inverse trigonometric functions, sinh() and cosh().

#include "Tensor/Operations/Arguments.h"
#include "Tensor/Primitives/Routines.h"
#include "Tensor/Primitives/Rules.h"

#include <cmath>

namespace ppl {

using namespace detail;
using namespace rules;

namespace {

extern const Op Sinh, Cosh;

/// The root of 1 - x², which keeps its digits near ±1.
Tensor otherSide(T x) { return sqrt((1 - x) * (1 + x)); }

Tensor atan2Slope(const std::vector<Tensor> &operands, size_t i) {
  // In this unit the squares neither overflow nor underflow.
  const Tensor unit = detach(maximum(abs(operands[0]), abs(operands[1])));
  const Tensor y = operands[0] / unit, x = operands[1] / unit;
  return (i == 0 ? x : -y) / (unit * (square(x) + square(y)));
}

// clang-format off
constexpr Primitive table[] = {
    function({.name = "sinh", .pins = &pins::likeExpm1, .cost = 25},
             [](double x) { return std::sinh(x); },
             [](T g, T x, T) { return g * apply(Cosh, {x}); }),
    function({.name = "cosh", .pins = &pins::likeExp, .bounds = between<1>, .cost = 25},
             [](double x) { return std::cosh(x); },
             [](T g, T x, T) { return g * apply(Sinh, {x}); }),
    function({.name = "asin", .bounds = between<-2, 2>, .cost = 50},
             [](double x) { return std::asin(x); }, [](T g, T x, T) { return g / otherSide(x); }),
    function({.name = "acos", .bounds = between<0, 4>, .cost = 50},
             [](double x) { return std::acos(x); }, [](T g, T x, T) { return -g / otherSide(x); }),
    function({.name = "atan", .pins = &pins::likeTanh, .bounds = between<-2, 2>, .cost = 50},
             [](double x) { return std::atan(x); },
             [](T g, T x, T) { return g / (1 + square(x)); }),
    function({.name = "atan2", .bounds = between<-4, 4>, .cost = 50},
             [](double y, double x) { return std::atan2(y, x); },
             [](T g, const std::vector<Tensor> &x, T, size_t i) { return g * atan2Slope(x, i); }),
};
// clang-format on

constinit const Op Sinh = row(table, "sinh"), Cosh = row(table, "cosh");

Tensor unary(Op op, const Operand &x) {
  LocationScope scope(x);
  return call(op, {x});
}

} // namespace

namespace detail {
extern constinit const Family angleFamily = table;
} // namespace detail

template <>
Tensor sinh(const Operand &x) {
  return unary(Sinh, x);
}

template <>
Tensor cosh(const Operand &x) {
  return unary(Cosh, x);
}

template <>
Tensor asin(const Operand &x) {
  return unary(row(table, "asin"), x);
}

template <>
Tensor acos(const Operand &x) {
  return unary(row(table, "acos"), x);
}

template <>
Tensor atan(const Operand &x) {
  return unary(row(table, "atan"), x);
}

template <>
Tensor atan2(const Operand &y, const Operand &x) {
  LocationScope scope(y);
  commonBatch({y.shape(), x.shape()}, 0, "atan2");
  return call(row(table, "atan2"), {y, x});
}

} // namespace ppl
