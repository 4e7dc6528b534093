// floorDivide() and %. Integers are divided in a kernel, where a zero cannot trap as it would in a
// masked lane of a loop. Processors have no vector instruction for them anyway.

#include "Tensor/Operations/Arguments.h"
#include "Tensor/Primitives/Rules.h"

#include <cmath>

namespace ppl {

using namespace detail;
using namespace rules;

namespace {

extern const Op FloorDivide, Remainder;
/// (a, b) of one shape; attributes: whether to give the remainder in place of the quotient.
extern const Op DivideIntegers;

/// Whether the remainder of a division that truncates shows that it has rounded up.
template <class Number>
bool roundedUp(Number rest, Number divisor) {
  return rest != 0 && (rest < 0) != (divisor < 0);
}

double remainderOf(double a, double b) {
  const double rest = std::fmod(a, b);
  return rest == 0 ? std::copysign(0.0, b) : roundedUp(rest, b) ? rest + b : rest;
}

/// floor(a / b) would be one too many where the quotient rounds up to a whole number.
double quotientOf(double a, double b) {
  if (b == 0)
    return a / b;
  const double rest = std::fmod(a, b);
  const double quotient = std::round((a - rest) / b) - roundedUp(rest, b);
  return quotient == 0 ? std::copysign(0.0, a / b) : quotient;
}

void inferIntegers(Node &node) {
  const Node &a = operand(node, 0), &b = operand(node, 1);
  if (a.dtype != DType::Int || b.dtype != DType::Int || !compatible(a.shape, b.shape))
    mismatch("divide_integers needs integers of one shape");
  node.dtype = DType::Int;
  node.shape = a.shape;
}

void runIntegers(Element *const *x, const int64_t *sizes) {
  for (int64_t i = 0; i < sizes[0]; ++i) {
    const int64_t a = x[0][i].integer, b = x[1][i].integer;
    // The least integer over -1 would trap too. Its quotient wraps round.
    const bool traps = b == 0 || b == -1;
    const int64_t rest = traps ? 0 : a % b;
    const int64_t quotient = traps ? static_cast<int64_t>(static_cast<uint64_t>(a) * b) : a / b;
    const bool isUp = roundedUp(rest, b);
    x[2][i].integer = sizes[1] ? rest + (isUp ? b : 0) : quotient - isUp;
  }
}

// clang-format off
constexpr Primitive table[] = {
    function({.name = "floor_divide", .traits = Flat, .pins = &pins::floor, .cost = 70},
             [](double a, double b) { return quotientOf(a, b); }),
    function({.name = "remainder", .cost = 70},
             [](double a, double b) { return remainderOf(a, b); },
             [](T g, const std::vector<Tensor> &x, T, size_t i) {
               return i == 0 ? g : -g * apply(FloorDivide, x);
             }),
    kernel({.name = "divide_integers", .traits = Flat, .arity = 2, .attributes = 1,
            .takes = Takes::Numbers, .infer = inferIntegers, .axis = aligned, .batch = batchInFull,
            .cost = 25,
            .kernel = {[](const Node &node) {
                         return ArrayKernel::Call{{countOf(node.shape), node.attributes[0]}};
                       },
                       runIntegers},
            .example = [](ExampleInput x) {
              auto whole = [&] { return cast(20 * x({2, 3}) - 10, DType::Int); };
              return apply(DivideIntegers, {whole(), whole()}, {false});
            }}),
};
// clang-format on

constinit const Op FloorDivide = row(table, "floor_divide"), Remainder = row(table, "remainder"),
                   DivideIntegers = row(table, "divide_integers");

Tensor divide(T a, T b, bool givesRemainder) {
  const Shape shape = commonBatch({a.shape(), b.shape()}, 0, givesRemainder ? "%" : "floorDivide");
  if (a.dtype() == DType::Real || b.dtype() == DType::Real)
    return apply(givesRemainder ? Remainder : FloorDivide,
                 {cast(a, DType::Real), cast(b, DType::Real)});
  auto inKernel = [&](T divisor) {
    return apply(DivideIntegers, {expand(+a, shape), expand(+divisor, shape)}, {givesRemainder});
  };
  if (givesRemainder || literalOf(b).value_or(-1) != -1)
    return inKernel(b);
  // The one quotient that overflows is left to a product, which does not wrap round.
  return inKernel(where(b == -1, 1, b)) * where(b == -1, -1, 1);
}

} // namespace

namespace detail {
extern constinit const Family divisionFamily = table;
} // namespace detail

template <>
Tensor floorDivide(const Operand &a, const Operand &b) {
  LocationScope scope(a);
  return divide(a, b, false);
}

template <>
Tensor operator%(const Operand &a, const Operand &b) {
  LocationScope scope(b.location().known() ? b : a);
  return divide(a, b, true);
}

Tensor &operator%=(Tensor &a, const Operand &b) { return a = a % b; }

} // namespace ppl
