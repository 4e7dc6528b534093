#pragma once

// The Simplifier's rules. Each is a row of a table: a name, two sides, and perhaps a condition.
//
//     {"log-of-root", log(sqrt(x)), 0.5 * log(x)}
//
// Both sides are ordinary tensor expressions in these variables:
//
//     x, y       a real tensor                  c       a real literal
//     p          a boolean tensor               k, l    a sign or a small power of two. `k * x`
//     a, b, d    a tensor of any dtype                  also matches a plain x, with k = 1
//
// The left side is matched against a node whose operands are in normal form, where -x is -1 * x. A
// number in it matches on either side of a commutative primitive, and attributes are not compared.
// No operand of an elementwise primitive is a broadcast. The first rule that applies is taken. Its
// right side is simplified in turn, and broadcast to the shape of the node.

#include "Dialect/PPL/Transforms/Simplify/Simplifier.h"

#include <cmath>

namespace ppl::ir {

struct Variables {
  Tensor x, y, p, a, b, d, c, k, l;
};
const Variables &variables();

/// For a left side: a primitive whose first operands are these.
Tensor pattern(ppl::detail::Op op, std::vector<Tensor> operands = {});

/// Whether a factor can move through a product without changing its digits, and with little effect
/// on where it overflows.
bool isMovable(double factor);

/// What the variables of a rule stand for.
struct Match {
  /// Binds the variables of a left side. Returns whether it matches.
  bool bind(const Tensor &side, const Tensor &tensor);
  /// A right side, with what its variables stand for.
  Tensor substitute(const Tensor &side) const;
  bool isLast() const { return simplifier.options().sweeps; }

  Simplifier &simplifier;
  /// What the whole left side stands for.
  const Tensor &root;
  Tensor x = {}, y = {}, p = {}, a = {}, b = {}, d = {};
  /// NaN until they are bound, so no rule takes that literal.
  double c = NAN, k = NAN, l = NAN;
};

struct Rule {
  /// An expression, or a function. If that gives an undefined tensor, the rule does not apply.
  struct Side : std::function<Tensor(const Match &)> {
    using function::function;
    Side(const Tensor &side) : function([side](const Match &m) { return m.substitute(side); }) {}
  };

  std::string_view name;
  /// Undefined for a rule whose condition picks the nodes.
  Tensor from;
  Side to;
  bool (*when)(const Match &) = nullptr;
  /// How often the rule may apply within its own right side.
  std::optional<int> deepest = {};
};

/// A condition, and a right side that needs sizes or attributes, as functions of the Match `m`.
#define IF(...) [](const Match &m) -> bool { return __VA_ARGS__; }
#define TO(...) [](const Match &m) -> Tensor { return __VA_ARGS__; }

/// The tables, in the order in which they are tried.
std::span<const Rule> structureRules();
std::span<const Rule> indexingRules();
std::span<const Rule> arithmeticRules();
std::span<const Rule> tailRules();

} // namespace ppl::ir
