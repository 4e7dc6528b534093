// The rules for elementwise primitives. Rule.h tells how to read them.

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Simplify/Rule.h"
#include "ppl/Tensor/Elementwise.h"

#include <numbers>

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double sqrt2 = std::numbers::sqrt2;
/// The greatest number whose exponential rounds to zero.
constexpr double expUnderflow = -745.1332191019412;
/// How many views, gathers or complements may lie between a logarithm and a link.
constexpr int deepestLink = 8;
/// How many products may lie between a logarithm and an exponential.
constexpr int deepestFactor = 3;

/// What a rule of the tails makes of a logarithm, or an undefined tensor.
Tensor tailOf(const Match &m, const Tensor &log) {
  return m.simplifier.rewrite(tailRules(), withOperands(log, {m.simplifier(operand(log))}));
}

bool isView(const Match &m) {
  return showsElements(*rawNode(m.x)) && !is(m.x, Op::Cast) && !literalOf(operand(m.x));
}

/// f(k * view(y)) => view(f(k * y)), if a rule of the tails applies to that
Tensor tailBeforeView(const Match &m) {
  std::vector<Tensor> operands = rawNode(m.x)->operands;
  operands[0] = tailOf(m, withOperands(m.root, {m.k * operands[0]}));
  return operands[0].defined() ? withOperands(m.x, std::move(operands)) : Tensor();
}

bool isNonnegative(const Match &m, const Tensor &x) { return m.simplifier.boundsOf(x).low >= 0; }

/// A product or a quotient as rest * exp(exponent). The exponent is undefined if it has no such
/// factor among the first few.
std::pair<Tensor, Tensor> splitExponential(const Tensor &x, int depth = deepestFactor) {
  if (is(x, Op::Exp) && dependsOnLatent(x))
    return {1.0, operand(x)};
  if (depth == 0 || (!is(x, Op::Mul) && !is(x, Op::Div)))
    return {x, {}};
  const auto [a, u] = splitExponential(operand(x, 0), depth - 1);
  auto [b, v] = splitExponential(operand(x, 1), depth - 1);
  if (v.defined() && is(x, Op::Div))
    v = -v;
  if (!u.defined() && !v.defined())
    return {x, {}};
  return {withOperands(x, {a, b}), u.defined() && v.defined() ? u + v : u.defined() ? u : v};
}

/// exp(log(x)).
Tensor asOdds(const Tensor &x) { return where(0 < x, x, where(x == 0, 0.0, NAN)); }

/// log1p(1 / x), even where that reciprocal would overflow.
Tensor log1pOfReciprocal(const Tensor &x) {
  const Tensor isTiny = x < 0x1p-900;
  return log1p(1 / (x * where(isTiny, 0x1p100, 1.0))) + where(isTiny, 100 * std::numbers::ln2, 0.0);
}

bool isRepeatedIn(const Tensor &part, const Tensor &whole) {
  return peekCount(part.shape()) < peekCount(whole.shape());
}

/// log(rest * exp(y)) => log(rest) + y. The rest is often data, as an exposure is. Nothing is
/// gained if the rest changes in each element and the exponential does not.
Tensor logOfExponentialFactor(const Match &m) {
  const auto [rest, exponent] = splitExponential(operand(m.root));
  if (!exponent.defined() ||
      (isRepeatedIn(exponent, m.root) && dependsOnLatent(rest) && !isRepeatedIn(rest, m.root)))
    return {};
  return log(rest) + exponent;
}

} // namespace

// NOLINTBEGIN(misc-redundant-expression)
// clang-format off
std::span<const Rule> arithmeticRules() {
  const auto &[x, y, p, a, b, d, c, k, l] = variables();
  static const Rule rules[] = {
    {"add-zero",               x + 0,                   x},
    {"subtract-zero",          x - 0,                   x},
    {"subtract-addend",        (x + y) - x,             y},
    {"subtract-from-zero",     0 - x,                   -1 * x},
    {"complement-of-sigmoid",  1 - sigmoid(x),          sigmoid(-1 * x)},
    {"complement-of-probit",   1 - 0.5 * erfc(x),       0.5 * erfc(-1 * x)},
    {"one-plus-minus-probit",  1 + -0.5 * erfc(x),      0.5 * erfc(-1 * x)},
    {"one-minus-erf",          1 - erf(x),              erfc(x)},
    {"one-plus-erf",           1 + erf(x),              erfc(-1 * x)},
    {"one-plus-expm1",         1 + expm1(x),            exp(x)},
    {"complement-twice",       1 - (1 - exp(x)),        exp(x)},
    // Opposite terms do not cancel, since inf - inf is not 0.
    {"add-equal",              k * x + k * x,           2 * k * x},
    {"subtract-opposite",      k * x - l * x,           2 * k * x,        IF(m.k == -m.l)},
    // The adjoint of a square arrives as two equal terms.
    {"add-twice",              (x + l * y) + l * y,     x + 2 * l * y,    IF(isMovable(2 * m.l))},
    {"subtract-twice",         (x - l * y) - l * y,     x + -2 * y,       IF(m.l == 1)},
    {"add-negative",           x + -1 * y,              x - y},
    {"subtract-negative",      x - -1 * y,              x + y},
    {"add-to-negative",        -1 * x + l * y,          y - x,            IF(m.l == 1)},
    {"subtract-from-negative", -1 * x - l * y,          -1 * (x + y),     IF(m.l == 1)},
    // The parameters of a Beta with a mean and a precision.
    {"add-shares",             sigmoid(x) * y + sigmoid(-1 * x) * y, y},
    {"add-shares-of",          y * sigmoid(x) + y * sigmoid(-1 * x), y},

    {"negate",                 -x,                      -1 * x},
    {"times-one",              1 * x,                   x},
    {"literal-first",          x * c,                   c * x},
    {"join-factors",           c * (k * x),             c * k * x,
     IF(m.k != 1 && (isMovable(m.c) ? isMovable(m.c * m.k) : std::isnormal(m.c * m.k)))},
    {"factors-outermost",      (k * x) * (l * y),       k * l * (x * y),
     IF((m.k != 1 || m.l != 1) && !isMovable(literalOf(m.x).value_or(0)))},
    {"square-of-carried-root", x * x,                   TO(m.simplifier.knownSquare(m.x))},
    // A negative y has a NaN to hand on.
    {"square-over-root",       square(x / sqrt(y)),     x * (x / y),
     IF(isNonnegative(m, m.y))},
    // The two sides have other slopes at a tie.
    {"sign-times-difference",  where(y < x, -1.0, 1.0) * (x - y), -1 * abs(x - y), IF(m.isLast())},
    {"zero-or-product",        mulOrZero(0, x),         Tensor(0.0)},
    {"literal-or-product",     mulOrZero(c, x),         c * x},
    {"product-or-zero",        mulOrZero(x, c),         c * x,            IF(std::isfinite(m.c))},

    {"divide-by-factor",       x / c,                   1 / c * x,        IF(isMovable(m.c))},
    {"sigmoid-of-minus",       1 / (1 + exp(x)),        sigmoid(-1 * x)},
    {"sigmoid-of-odds",        k * exp(x) / (1 + exp(x)), k * sigmoid(x)},
    {"times-reciprocal",       k * x / y,               TO(m.k * m.x * m.simplifier.keep(1 / m.y)),
     IF(m.simplifier.isWorthAReciprocal(m.x, m.y))},
    {"factor-of-dividend",     k * x / y,               k * (x / y),      IF(m.k != 1)},

    {"power-zero",             pow(x, 0),               Tensor(1.0)},
    {"power-one",              pow(x, 1),               x},
    {"power-minus-one",        pow(x, -1),              1 / x},
    {"power-two",              pow(x, 2),               x * x},
    {"power-three",            pow(x, 3),               x * x * x},
    {"power-minus-two",        pow(x, -2),              square(1 / x)},
    {"power-four",             pow(x, 4),               square(x * x)},
    {"power-of-exp",           pow(exp(x), y),          exp(mulOrZero(y, x))},
    {"power-half",             pow(x, 0.5),             where(x == -infinity, infinity, sqrt(x))},

    {"log-of-root",            log(sqrt(x)),            0.5 * log(x)},
    {"log-of-power",           log(pow(x, y)),          xlogy(y, x),      IF(isNonnegative(m, m.x))},
    {"log-of-product",         log(x * y),              logOfExponentialFactor},
    {"log-of-quotient",        log(x / y),              logOfExponentialFactor},
    {"log1p-of-exp",           log1p(exp(x)),           softplus(x)},
    // Odds that are given by their logarithm, as the mean of a negative binomial is.
    {"softplus-of-log",        softplus(log(x)),        log1p(asOdds(x))},
    {"softplus-of-minus-log",  softplus(-1 * log(x)),   log1pOfReciprocal(asOdds(x))},
    // logaddexp leaves this for a density that is folded about its centre.
    {"softplus-of-zero",       softplus(x - x),         (x - x) + std::numbers::ln2},
    {"abs-of-exp",             abs(exp(x)),             exp(x)},
    {"abs-twice",              abs(abs(x)),             abs(x)},
    {"never-negative",         x < 0,                   Tensor(false),    IF(isNonnegative(m, m.x))},
    {"cast-to-own-dtype",      apply(Op::Cast, {a}, {int64_t(DType::Real)}), a,
     IF(m.a.dtype() == m.root.dtype())},
    {"drop-detach",            pattern(Op::Detach, {a}), a,               IF(m.isLast())},

    {"root-is-positive",       0 < sqrt(x),             0 < x},
    {"exp-is-positive",        0 < exp(x),              expUnderflow < x, IF(m.x.rank() > 0)},
    // any() leaves this over a single element.
    {"flag-is-positive",       0 < cast(p, DType::Int), p},

    {"and-true",               p && true,               p},
    {"and-false",              p && false,              Tensor(false)},
    {"and-itself",             p && p,                  p},
    {"and-its-negation",       p && !p,                 Tensor(false)},
    {"negation-and-itself",    !p && p,                 Tensor(false)},
    {"or-true",                p || true,               Tensor(true)},
    {"or-false",               p || false,              p},
    {"or-itself",              p || p,                  p},
    {"or-its-negation",        p || !p,                 Tensor(true)},
    {"negation-or-itself",     !p || p,                 Tensor(true)},
    {"not-twice",              !!p,                     p},
    {"xor-false",              pattern(Op::Xor, {p, false}), p},

    {"where-true",             where(true, a, b),       a},
    {"where-false",            where(false, a, b),      b},
    {"where-twice",            where(p, where(p, a, b), d), where(p, a, d)},
    {"where-sigmoids",         where(p, sigmoid(-1 * x), sigmoid(x)), sigmoid(where(p, -1.0, 1.0) * x),
     IF(extentsOf(m.x) == extentsOf(m.root))},
    {"where-either",           where(p, a, a),          a},
    // This only keeps a gradient from x. A zero might be of the other sign.
    {"where-equal",            where(x == c, c, x),     x,           IF(m.isLast() && m.c != 0)},
  };
  return rules;
}

// A link function gives a probability that rounds to 0 or 1 long before its logarithm leaves the
// range of doubles. These rules take the logarithm from the link's argument.
std::span<const Rule> tailRules() {
  const auto &[x, y, p, a, b, d, c, k, l] = variables();
  static const Rule rules[] = {
    {"log-of-view",            log(k * x),              tailBeforeView,   isView, deepestLink},
    {"log-of-exp",             log(exp(x)),             x},
    {"log-of-softmax",         log(exp(x) / y),         x - log(y),       IF(isRepeatedIn(m.y, m.x))},
    {"log-of-sigmoid",         log(sigmoid(x)),         -1 * softplus(-1 * x)},
    // erfc(x) is 2 Φ(-√2 x), and ndtr() has just divided by that -√2.
    {"log-of-ndtr",            log(k * erfc(l * (-sqrt2 / 2 * x))),
                               logNdtr(l * x) + log(2 * k),               IF(m.k > 0)},
    {"log-of-erfc",            log(k * erfc(x)),
                               logNdtr(-sqrt2 * x) + log(2 * k),          IF(m.k > 0)},
    {"log-of-one-minus-exp",   log(1 - exp(x)),         log(-1 * expm1(x))},
    {"log-of-complement",      log(1 - x),           TO(tailOf(m, log1p(-m.x))), {}, deepestLink},

    {"log1p-of-view",          log1p(k * x),            tailBeforeView,   isView, deepestLink},
    {"log1p-of-complement",    log1p(-1 * (1 - x)),     TO(tailOf(m, log(m.x)))},
    {"log1p-of-sigmoid",       log1p(-1 * sigmoid(x)),  -1 * softplus(x)},
    {"log1p-of-probit",        log1p(-0.5 * erfc(x)),   log(0.5 * erfc(-1 * x))},
    {"log1p-of-erf",           log1p(k * erf(x)),       log(erfc(-k * x)), IF(std::abs(m.k) == 1)},
    {"log1p-of-expm1",         log1p(expm1(x)),         x},
    // The log-log link, by its log odds. Any other exponential is near 1 only by chance.
    {"log1p-of-log-log",       log1p(-1 * exp(k * exp(x))),
                               -1 * softplus(k * exp(x) - log(-1 * expm1(k * exp(x))))},
  };
  return rules;
}
// clang-format on
// NOLINTEND(misc-redundant-expression)

} // namespace ppl::ir
