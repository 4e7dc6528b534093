#pragma once

#include "Tensor/Graph.h"

#include <map>

namespace ppl::ir {

/// Rewrites tensor graphs of static shapes to a normal form:
///
///  - equal computations are one node;
///  - a broadcast comes after the arithmetic, so each value has only the axes that it varies along;
///  - a sign or a power of two is the outermost factor of a product, where others can cancel it;
///  - a factor that does not vary along a sum is outside it.
///
/// No rule changes a finite result by more than rounding. Those that cancel a logarithm give a
/// finite result in some places where the original overflows.
class Simplifier : public ppl::detail::GraphRewriter {
public:
  /// With `reciprocals`, a quotient becomes a product if the reciprocal can be hoisted.
  explicit Simplifier(bool reciprocals) : reciprocals_(reciprocals) {}

private:
  using Op = ppl::detail::Op;
  using Integers = std::vector<int64_t>;

  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override;

  // Each of these takes tensors in normal form, and returns one.
  Tensor intern(Op op, std::vector<Tensor> operands, Integers attributes = {});
  Tensor literal(const Tensor &scalar);
  Tensor elementwise(Op op, std::vector<Tensor> operands, Integers attributes = {});
  /// Undefined if no rule applies. No operand is a broadcast.
  Tensor applyIdentity(Op op, const std::vector<Tensor> &x);
  Tensor add(const Tensor &a, const Tensor &b, double sign);
  Tensor multiply(const Tensor &a, const Tensor &b);
  Tensor scale(double factor, const Tensor &x);
  Tensor divide(const Tensor &a, const Tensor &b);
  Tensor power(const Tensor &base, double exponent);
  Tensor logic(Op op, const Tensor &a, const Tensor &b);
  Tensor resize(Op op, const Tensor &x, const Integers &sizes);
  Tensor broadcast(const Tensor &x, const Integers &sizes);
  Tensor reshape(const Tensor &x, const Integers &sizes);
  Tensor reduce(Op op, const Tensor &x, const Integers &axes, int depth = 0);
  /// The normal form of a graph that was built on tensors which have it already.
  Tensor simplifyAbove(const Tensor &root, const std::vector<Tensor> &normal);

  bool reciprocals_;
  /// By primitive, attributes and operands, or by the dtype and bits of a literal. The operands are
  /// held too, so that their addresses are not reused.
  std::map<Integers, std::pair<Tensor, std::vector<Tensor>>> nodes_;
};

} // namespace ppl::ir
