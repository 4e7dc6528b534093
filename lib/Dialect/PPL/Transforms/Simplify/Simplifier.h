#pragma once

#include "Dialect/PPL/Transforms/Simplify/Bounds.h"
#include "Dialect/PPL/Transforms/Simplify/Constants.h"
#include "Tensor/Derivatives/Certainty.h"
#include "Tensor/Extent.h"
#include "Tensor/Graph/Interner.h"
#include "Tensor/Graph/Walks.h"

namespace ppl::ir {

struct Rule;

/// Rewrites tensor graphs to a normal form, by the tables of rules that Rule.h lists:
///
///  - equal computations are one node;
///  - a broadcast comes after the arithmetic, so each value has only the axes that it varies along;
///  - a sign or a power of two is the outermost factor of a product, where others can cancel it;
///  - a factor that does not vary along a sum is outside it;
///  - a condition that is the same throughout is a literal, and a gather by a range is a view;
///  - the body of a recurrence holds only what its carry feeds, and no square root that the next
///    step squares;
///  - the logarithm of a link function, or of its complement, does not round the probability first;
///  - a square root is taken last, if a square or a logarithm has not cancelled it.
///
/// No rule changes a finite result by more than rounding. Those that cancel a logarithm give a
/// finite result in some places where the original overflows.
class Simplifier : public ppl::detail::GraphRewriter {
public:
  struct Options {
    /// A quotient becomes a product if the reciprocal can be hoisted or shared.
    bool reciprocals = false;
    /// Takes the forms that no derivative follows. A chain becomes the sweep that its derivative
    /// uses, an affine recurrence takes several steps at once, and guards of gradients go.
    bool sweeps = false;
  };

  explicit Simplifier(Options options) : options_(options) {}

  /// Notes the divisors that several quotients of a graph share, so that even the first of those
  /// takes the reciprocal.
  void findSharedDivisors(const Tensor &root);

  // For the rules. Each returns a normal form.

  /// What the first rule that applies makes of a node. Undefined if none does.
  Tensor rewrite(std::span<const Rule> rules, const Tensor &x);
  /// Applies the rules to the operands of a node, but not to the node.
  Tensor keep(const Tensor &x);
  Tensor literal(const Tensor &scalar) { return interner_.ofTop(scalar); }
  Tensor broadcast(const Tensor &x, const Shape &shape);
  /// What x is a broadcast of, in the rank of x.
  Tensor narrowed(const Tensor &x);
  /// In SimplifyLoops.cpp.
  Tensor recurrence(const ppl::detail::Node &node);
  Tensor whileLoop(const ppl::detail::Node &node);

  const Options &options() const { return options_; }
  Constants &constants() { return constants_; }
  Interval boundsOf(const Tensor &x) { return bounds_.of(x); }
  /// The square of a root that has left a recurrence, or an undefined tensor.
  Tensor knownSquare(const Tensor &x) const;
  /// Whether the reciprocal of b is computed less often than a / b, or is shared.
  bool isWorthAReciprocal(const Tensor &a, const Tensor &b);

private:
  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override;
  Tensor intern(const Tensor &x);
  Tensor withoutLeadingOnes(const Tensor &x);
  /// Whether this is the body of a recurrence, and no carry feeds x.
  bool leavesLoop(const Tensor &x);

  Options options_;
  ppl::detail::Interner interner_;
  Bounds bounds_;
  Constants constants_;
  ppl::detail::Certainty certainty_;
  /// The rules whose right sides are being built.
  std::vector<const Rule *> active_;
  std::unordered_map<const ppl::detail::Node *, Tensor> squares_;
  /// In the body of a recurrence, whether a carry feeds each tensor.
  std::unordered_map<const ppl::detail::Node *, std::pair<Tensor, bool>> carried_;
  /// As they were before rewriting.
  std::unordered_map<const ppl::detail::Node *, Tensor> sharedDivisors_;
  /// For each divisor, the first tensor that it has divided.
  std::unordered_map<const ppl::detail::Node *, Tensor> dividends_;
};

} // namespace ppl::ir
