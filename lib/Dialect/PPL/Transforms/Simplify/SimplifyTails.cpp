// A link function gives a probability that rounds to 0 or 1 long before its logarithm leaves the
// range of doubles. These rules take the logarithm, and the complement, from the link's argument.

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Simplify/Simplifier.h"

#include <cmath>
#include <numbers>

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

/// How many views, gathers and complements may lie between a logarithm and the link.
constexpr int deepest = 8;

/// The x of 1 + x, or undefined.
Tensor addedToOne(const Tensor &sum) {
  for (size_t i = 0; is(sum, Op::Add) && i < 2; ++i)
    if (literalOf(operand(sum, i)) == 1)
      return operand(sum, 1 - i);
  return {};
}

/// The x of 1 - x, or undefined.
Tensor takenFromOne(const Tensor &x) {
  return is(x, Op::Sub) && literalOf(operand(x)) == 1 ? operand(x, 1) : Tensor();
}

bool movesElements(const Tensor &x) { return showsElements(*rawNode(x)) && !is(x, Op::Cast); }

} // namespace

Tensor Simplifier::asSigmoid(const Tensor &dividend, const Tensor &divisor) {
  const Tensor odds = addedToOne(divisor);
  if (!odds.defined() || !is(odds, Op::Exp) || !(literalOf(dividend) == 1 || same(dividend, odds)))
    return {};
  return intern(Op::Sigmoid, {scale(same(dividend, odds) ? 1 : -1, operand(odds))});
}

Tensor Simplifier::complement(double factor, const Tensor &x) {
  auto of = [&](Op op, double inner) { return intern(op, {scale(inner, operand(x))}); };
  if (is(x, Op::Sigmoid) && factor == 1)
    return of(Op::Sigmoid, -1);
  if (is(x, Op::Erfc) && factor == 0.5)
    return scale(0.5, of(Op::Erfc, -1));
  if (is(x, Op::Erf) && std::abs(factor) == 1)
    return of(Op::Erfc, factor);
  if (is(x, Op::Expm1) && factor == -1)
    return of(Op::Exp, 1);
  const Tensor rest = factor == 1 ? takenFromOne(x) : Tensor();
  return rest.defined() && is(rest, Op::Exp) ? rest : Tensor();
}

Tensor Simplifier::logOf(const Tensor &p, bool ofComplement, int depth) {
  const auto [factor, x] = splitFactor(p);
  if (depth == deepest)
    return {};
  if (movesElements(x)) {
    std::vector<Tensor> operands = rawNode(x)->operands;
    operands[0] = logOf(scale(factor, operands[0]), ofComplement, depth + 1);
    return operands[0].defined() ? rebuild(x, std::move(operands)) : Tensor();
  }
  auto logOneMinusExp = [&](const Tensor &exponent) {
    return intern(Op::Log, {scale(-1, intern(Op::Expm1, {exponent}))});
  };
  if (const Tensor rest = takenFromOne(p); rest.defined())
    return is(rest, Op::Exp) && !ofComplement ? logOneMinusExp(operand(rest))
                                              : logOf(rest, !ofComplement, depth + 1);

  if (ofComplement) {
    // The log-log link, by its log odds. Any other exponential is near 1 only by chance.
    if (is(p, Op::Exp) && is(splitFactor(operand(p)).second, Op::Exp))
      return scale(-1, intern(Op::Softplus, {add(operand(p), logOneMinusExp(operand(p)), -1)}));
    const Tensor rest = complement(factor, x);
    return rest.defined() ? logOf(rest, false, depth + 1) : Tensor();
  }
  if (is(p, Op::Exp))
    return operand(p);
  if (is(p, Op::Sigmoid))
    return scale(-1, intern(Op::Softplus, {scale(-1, operand(p))}));
  if (!is(x, Op::Erfc) || factor < 0)
    return {};
  // erfc(u) is 2 Φ(-√2 u), and ndtr() has just divided by that √2.
  const auto [sign, u] = splitFactor(operand(x));
  const bool isNdtr = is(u, Op::Mul) && literalOf(operand(u)) == -std::numbers::sqrt2 / 2;
  const Tensor z =
      isNdtr ? scale(sign, operand(u, 1)) : multiply(literal(-std::numbers::sqrt2), operand(x));
  return add(intern(Op::LogNdtr, {z}), literal(std::log(2 * factor)), 1);
}

} // namespace ppl::ir
