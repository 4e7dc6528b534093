#include "Tensor/Derivatives/PinRules.h"

#include "Tensor/Regions/Carries.h"

#include <algorithm>

namespace ppl::detail::pins {

namespace {

using T = const Tensor &;

const Pins &at(const Node &node, size_t i, Pinning &pinning) {
  return pinning.of(node.operands[i]);
}

/// Of elements that are each taken from one of the two.
Pins either(const Pins &a, const Pins &b) {
  return {.finite = a.finite | b.finite,
          .zero = a.zero | b.zero,
          .infinite = a.infinite | b.infinite,
          .isNonnegative = a.isNonnegative && b.isNonnegative,
          .variables = a.variables | b.variables};
}

Pins ofSum(const Pins &a, const Pins &b, bool subtracts) {
  Pins sum{.finite = a.finite & b.finite, .infinite = a.infinite | b.infinite};
  sum.isNonnegative = !subtracts && a.isNonnegative && b.isNonnegative;
  // As on the diagonal of a matrix of differences, or for two equal rows of the data.
  if ((a.variables & b.variables) != 0 && !sum.isNonnegative)
    sum.finite = sum.finite | (a.formula == b.formula ? Doubt::always() : Doubt::faint());
  sum.zero = sum.isNonnegative ? a.zero & b.zero : sum.finite;
  return sum;
}

Pins ofProduct(const Pins &a, const Pins &b) {
  Doubt zero = a.zero | b.zero;
  return {.finite = zero | (a.finite & b.finite),
          .zero = zero,
          .infinite = a.infinite | b.infinite,
          .isNonnegative = a.isNonnegative && b.isNonnegative};
}

/// Where a divisor may be pinned at zero. A loop that divides one function of its carry by another,
/// as a filter does, would meet 0 / 0 there. That has no gradient to save, and the guards would
/// spread through the whole body.
Doubt dividesByZero(const Pins &dividend, const Pins &divisor) {
  return dividend.isCarried && divisor.isCarried ? Doubt() : divisor.zero.withoutFaint();
}

Pins ofQuotient(const Pins &a, const Pins &b) {
  Pins quotient = ofProduct(a, {.finite = b.finite | b.infinite,
                                .zero = b.infinite,
                                .infinite = dividesByZero(a, b),
                                .isNonnegative = b.isNonnegative});
  if (a.formula == b.formula)
    quotient.finite = Doubt::always();
  return quotient;
}

/// Of sums along axes, whose terms may cancel.
Pins ofTotal(const Pins &terms) {
  Pins total = terms.anywhere();
  if (!total.isNonnegative)
    total.zero = total.finite = total.finite | Doubt::faint();
  return total;
}

/// The rule `of` for a primitive of one operand, and of two.
template <Pins (*Rule)(const Pins &)>
Pins unary(const Node &node, Pinning &pinning) {
  return Rule(at(node, 0, pinning));
}

template <Pins (*Rule)(const Pins &, const Pins &)>
Pins binary(const Node &node, Pinning &pinning) {
  return Rule(at(node, 0, pinning), at(node, 1, pinning));
}

/// Of a function that is pinned wherever its operand is, and is zero and infinite where stated.
Pins ofFunction(const Pins &x, const Doubt &zero, const Doubt &infinite = {},
                bool isNonnegative = false) {
  return {.finite = x.finite | x.infinite,
          .zero = zero,
          .infinite = infinite,
          .isNonnegative = isNonnegative};
}

Pins ofExp(const Pins &x) { return ofFunction(x, x.infinite, x.infinite, true); }
Pins ofSigmoid(const Pins &x) { return ofFunction(x, x.infinite, {}, true); }
Pins ofExpm1(const Pins &x) { return ofFunction(x, x.zero, x.infinite); }
Pins ofTanh(const Pins &x) { return ofFunction(x, x.zero); }
Pins ofSin(const Pins &x) { return ofFunction(x, x.finite | x.infinite); }
Pins ofLogNdtr(const Pins &x) { return ofFunction(x, x.finite | x.infinite, x.infinite); }

Pins ofPole(const Pins &x) {
  return ofFunction(x, x.finite | x.infinite, x.infinite | x.zero.withoutFaint());
}

Pins ofLog1p(const Pins &x) {
  return ofFunction(x, x.zero, x.isNonnegative ? x.infinite : x.infinite | x.finite.withoutFaint(),
                    x.isNonnegative);
}

Pins ofFloor(const Pins &x) {
  return {.finite = Doubt::always(), .zero = Doubt::always(), .infinite = x.infinite};
}

template <bool IsNonnegative>
Pins withSign(const Pins &x) {
  return {
      .finite = x.finite, .zero = x.zero, .infinite = x.infinite, .isNonnegative = IsNonnegative};
}

Pins ofDetached(const Pins &x) {
  return either(x, {.finite = Doubt::always(), .isNonnegative = true});
}
Pins unchanged(const Pins &x) { return x; }
Pins ofMoved(const Pins &x) { return x.anywhere(); }
Pins ofScatter(const Pins &x) { return either(x.anywhere(), Pins::ofConstant(0.0)); }
Pins ofMatmul(const Pins &a, const Pins &b) { return ofTotal(ofProduct(a, b)); }

Pins ofPower(const Pins &base, const Pins &exponent) {
  Pins power{.finite = base.finite | base.infinite | exponent.zero | exponent.infinite,
             .zero = base.zero | base.infinite | exponent.infinite,
             .isNonnegative = base.isNonnegative};
  power.infinite =
      exponent.isNonnegative ? base.infinite | exponent.infinite : power.zero.withoutFaint();
  return power;
}

Pins ofMultiply(const Node &node, Pinning &pinning) {
  Pins product = binary<ofProduct>(node, pinning);
  product.isNonnegative |= rawNode(node.operands[0]) == rawNode(node.operands[1]);
  return product;
}

Pins ofAssemble(const Node &node, Pinning &pinning) {
  Pins parts{.isNonnegative = true};
  for (size_t i = 1; i < node.operands.size(); i += 2)
    parts = either(parts, at(node, i, pinning).anywhere());
  return parts;
}

Pins ofAnything(const Node &node, Pinning &pinning) {
  Pins all;
  for (const Tensor &operand : node.operands)
    all = either(all, pinning.of(operand));
  all.zero = all.finite = all.finite | all.infinite;
  return ofTotal(all);
}

/// One answer stands for all carries.
Pins ofLoop(const Node &node, Pinning &pinning) {
  const Body &body = *node.body;
  auto isRealCarry = [&](size_t i) {
    return i < carryCount(node) && body.parameters[i].dtype() == DType::Real;
  };
  Pins carry{.isNonnegative = true};
  Pinning::Leaves leaves;
  for (size_t i = 0; i < body.parameters.size(); ++i) {
    if (isRealCarry(i))
      carry = either(carry, at(node, Body::firstOperand + i, pinning).anywhere());
    leaves[rawNode(body.parameters[i])] = [&, i] {
      return isRealCarry(i) ? carry.inBody(true)
                            : at(node, Body::firstOperand + i, pinning).inBody(false);
    };
  }
  // Doubts only grow, and there are few of them.
  for (;;) {
    Pinning inside(leaves, [](const Node &) { return false; });
    Pins wider = carry;
    for (size_t i = 0; i < body.results.size(); ++i)
      if (isRealCarry(i))
        wider = either(wider, inside.of(body.results[i]).anywhere());
    wider.formula = reinterpret_cast<uintptr_t>(&node);
    if (wider != carry) {
      carry = std::move(wider);
      continue;
    }
    for (const Tensor &output : std::span(body.results).subspan(carryCount(node)))
      if (output.dtype() == DType::Real)
        wider = either(wider, inside.of(output).anywhere());
    wider.formula = carry.formula;
    return wider;
  }
}

// Steepness. An infinity matters only if something further on may absorb it.

Doubt whereInfinite(T x, size_t, bool isAbsorbed, Pinning &pinning) {
  return isAbsorbed ? pinning.of(x).infinite : Doubt();
}

Doubt whereOtherIsInfinite(T result, size_t operand, bool isAbsorbed, Pinning &pinning) {
  return whereInfinite(nodeOf(result).operands[1 - operand], 0, isAbsorbed, pinning);
}

Doubt whereZero(T result, size_t operand, Pinning &pinning) {
  return at(nodeOf(result), operand, pinning).zero.withoutFaint();
}

Doubt steepnessOfPower(T result, size_t operand, bool isAbsorbed, Pinning &pinning) {
  const Node &node = nodeOf(result);
  Doubt infinite = whereInfinite(result, 0, isAbsorbed, pinning);
  if (literalOf(node.operands[1]).value_or(0) >= 1)
    return infinite;
  return at(node, 0, pinning).zero | at(node, 1, pinning).infinite | infinite |
         (operand == 1 ? whereZero(result, 1, pinning) : Doubt());
}

Doubt steepnessOfDivide(T result, size_t operand, bool isAbsorbed, Pinning &pinning) {
  const Node &node = nodeOf(result);
  return operand == 1 || !isAbsorbed ? whereInfinite(result, 0, isAbsorbed, pinning)
                                     : dividesByZero(at(node, 0, pinning), at(node, 1, pinning));
}

bool always(const Node &, size_t) { return true; }

} // namespace

// clang-format off
constinit const PinRule
    anyFunction{ofAnything,
                [](T y, size_t i, bool, Pinning &p) { return whereZero(y, i, p) | p.of(y).infinite; },
                always},
    anyKernel{ofAnything},

    likeExp{unary<ofExp>, whereInfinite, always},
    likeSoftplus{unary<ofExp>, nullptr, always},
    likeSigmoid{unary<ofSigmoid>, nullptr, always},
    likeExpm1{unary<ofExpm1>, whereInfinite, always},
    likeTanh{unary<ofTanh>, nullptr, always},
    likeSin{unary<ofSin>, nullptr, always},
    poleAtZero{unary<ofPole>, whereInfinite, always},

    same{unary<unchanged>},
    move{unary<ofMoved>},
    // The elements of a variable move freely, so they cannot cancel.
    total{[](const Node &node, Pinning &p) {
      return p.isVariable(node.operands[0]) ? at(node, 0, p).anywhere() : ofTotal(at(node, 0, p));
    }},
    loop{ofLoop, nullptr, [](const Node &node, size_t) {
      return std::ranges::any_of(node.body->graph(), [](T x) {
        return rawNode(x)->dtype == DType::Real && Pinning::absorbs(*rawNode(x), 1);
      });
    }},

    add{[](const Node &x, Pinning &p) { return ofSum(at(x, 0, p), at(x, 1, p), x.op == Op::Sub); }},
    multiply{ofMultiply, whereOtherIsInfinite},
    // This and `choose` may drop an infinity too, but its adjoint is then not live.
    multiplyOrZero{ofMultiply, [](T y, size_t i, bool isAbsorbed, Pinning &p) {
      return (i == 0 ? whereZero(y, 0, p) : Doubt()) | whereOtherIsInfinite(y, i, isAbsorbed, p);
    }},
    choose{[](const Node &x, Pinning &p) { return either(at(x, 1, p), at(x, 2, p)); }},
    divide{binary<ofQuotient>, steepnessOfDivide, [](const Node &, size_t i) { return i == 1; }},
    power{binary<ofPower>, steepnessOfPower, always},
    negate{unary<withSign<false>>},
    absolute{unary<withSign<true>>},
    root{unary<withSign<true>>, [](T y, size_t, bool, Pinning &p) { return at(nodeOf(y), 0, p).zero; }},
    floor{unary<ofFloor>, nullptr, always},
    logarithm{unary<ofPole>, [](T y, size_t, bool isAbsorbed, Pinning &p) {
      return isAbsorbed ? whereZero(y, 0, p) : Doubt();
    }},
    log1p{unary<ofLog1p>, whereInfinite},
    logNdtr{unary<ofLogNdtr>, whereInfinite, always},
    logNdtrSlope{unary<ofExp>,
                 [](T y, size_t, bool, Pinning &p) { return at(nodeOf(y), 0, p).infinite; }, always},
    lgamma{unary<ofPole>, whereInfinite},
    detach{unary<ofDetached>, nullptr, always},
    assemble{ofAssemble},
    scatter{unary<ofScatter>},
    product{unary<ofMoved>, whereInfinite},
    matmul{binary<ofMatmul>, whereOtherIsInfinite},
    // The kernel keeps the slope by a gate that is shut finite.
    chain{ofAnything};
// clang-format on

} // namespace ppl::detail::pins
