#include "Tensor/Primitives/Routines.h"

#include "Tensor/Numerics/IncompleteGamma.h"
#include "Tensor/Numerics/SpecialFunctions.h"
#include "Tensor/Random/Samplers.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace ppl::detail {

namespace {

using Numbers = std::array<double, 3>;
using Operands = const std::vector<Tensor> &;

struct Entry {
  /// For an error.
  std::string_view name;
  size_t arity;
  double (*function)(Numbers);
  /// The derivative of the result y by one of the operands x. Null if there is no rule.
  Tensor (*slope)(Operands x, const Tensor &y, size_t operand) = nullptr;
};

Tensor atanSlope(Operands x, const Tensor &, size_t) { return 1.0 / (1.0 + square(x[0])); }

Tensor normalQuantileSlope(Operands, const Tensor &y, size_t) {
  return 1.0 / apply(Op::LogNdtrSlope, {y});
}

Tensor besselSlope(Operands x, const Tensor &, size_t) {
  return call(Routine::LogScaledBesselSlope, x);
}

/// From Bessel's equation, with y + 1 = I₁ / I₀.
Tensor besselCurvature(Operands x, const Tensor &y, size_t) {
  return -y * (y + 2.0) - (y + 1.0) / x[0];
}

template <Routine ByShape, int Sign>
Tensor gammaTailSlope(Operands x, const Tensor &y, size_t operand) {
  if (operand == 0)
    return call(ByShape, x);
  return Sign * exp(xlogy(x[0] - 1.0, x[1]) - x[1] - lgamma(x[0]) - y);
}

Tensor logGammaDrawSlope(Operands x, const Tensor &y, size_t operand) {
  return operand == 0 ? call(Routine::LogGammaDrawSlope, {x[0], y}) : 0.0;
}

// In the order of Routine.
// clang-format off
constexpr Entry table[] = {
  {"atan", 1, [](Numbers x) { return std::atan(x[0]); }, atanSlope},
  {"a normal quantile", 1, [](Numbers x) { return special::inverseLogNdtr(x[0]); }, normalQuantileSlope},
  {"a Bessel function", 1, [](Numbers x) { return special::logScaledBessel(x[0]).value; }, besselSlope},
  {"the slope of a Bessel function", 1, [](Numbers x) { return special::logScaledBessel(x[0]).slope; }, besselCurvature},
  {"a Gamma cdf", 2, [](Numbers x) { return special::logGammaTail(x[0], x[1], false).value; }, gammaTailSlope<Routine::LogGammaCdfSlope, 1>},
  {"a Gamma cdf", 2, [](Numbers x) { return special::logGammaTail(x[0], x[1], true).value; }, gammaTailSlope<Routine::LogGammaSurvivalSlope, -1>},
  {"the slope of a Gamma cdf by its concentration", 2, [](Numbers x) { return special::logGammaTail(x[0], x[1], false).slope; }},
  {"the slope of a Gamma cdf by its concentration", 2, [](Numbers x) { return special::logGammaTail(x[0], x[1], true).slope; }},
  {"a Gamma draw", 2, [](Numbers x) { return samplers::logGamma(x[0], x[1]); }, logGammaDrawSlope},
  {"the slope of a Gamma draw by its concentration", 2, [](Numbers x) { return special::logGammaQuantileSlope(x[0], x[1]); }},
  {"a Poisson draw", 2, [](Numbers x) { return samplers::poisson(x[0], x[1]); }},
  {"a binomial draw", 3, [](Numbers x) { return samplers::binomial(x[0], x[1], x[2]); }},
  {"a von Mises draw", 2, [](Numbers x) { return samplers::vonMises(x[0], x[1]); }},
};
// clang-format on
static_assert(std::size(table) == static_cast<size_t>(Routine::VonMisesDraw) + 1);

void run(std::span<const double *const> operands, double *out, int64_t count, int64_t which) {
  Numbers numbers{};
  for (int64_t i = 0; i < count; ++i) {
    for (size_t k = 0; k < operands.size(); ++k)
      numbers[k] = operands[k][i];
    out[i] = table[which].function(numbers);
  }
}

} // namespace

Tensor call(Routine routine, std::vector<Tensor> operands) {
  Shape shape;
  for (const Tensor &operand : operands)
    shape = broadcastShapes(shape, operand.shape());
  for (Tensor &operand : operands)
    operand = expand(cast(operand, DType::Real), shape);
  return apply(Op::Routine, std::move(operands), {static_cast<int64_t>(routine)});
}

void arrays::routine1(const double *a, double *out, int64_t count, int64_t which) {
  run(std::array{a}, out, count, which);
}

void arrays::routine2(const double *a, const double *b, double *out, int64_t count, int64_t which) {
  run(std::array{a, b}, out, count, which);
}

void arrays::routine3(const double *a, const double *b, const double *c, double *out, int64_t count,
                      int64_t which) {
  run(std::array{a, b, c}, out, count, which);
}

void shapes::routine(Node &node) {
  const int64_t which = node.attributes.size() == 1 ? node.attributes[0] : -1;
  if (which < 0 || which >= std::ssize(table) || table[which].arity != node.operands.size())
    throw Error(ErrorKind::BadProgram, "there is no routine with these options and operands");
  node.dtype = DType::Real;
  node.shape = node.operands[0].shape();
  for (const Tensor &operand : node.operands)
    if (!compatible(operand.shape(), node.shape))
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("the operands of a routine have the shapes {} and {}",
                              node.shape.str(), operand.shape().str()));
}

void kernels::routine(Node &node) {
  std::array<const double *, 3> operands{};
  std::ranges::transform(node.operands, operands.begin(),
                         [](const Tensor &x) { return rawNode(x)->reals(); });
  double *out = &node.allocate()->real;
  run(std::span(operands).first(node.operands.size()), out, node.count, node.attributes[0]);
}

Adjoint derivatives::routine(const Tensor &result, const Adjoint &adjoint, size_t operand) {
  const Node &node = nodeOf(result);
  const Entry &entry = table[node.attributes[0]];
  if (!entry.slope)
    throw Error(ErrorKind::Unsupported,
                fmt::format("{} cannot be differentiated; detach() it", entry.name));
  return {adjoint.value * entry.slope(node.operands, result, operand), adjoint.live};
}

} // namespace ppl::detail
