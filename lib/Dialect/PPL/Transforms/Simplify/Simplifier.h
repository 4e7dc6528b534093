#pragma once

#include "Dialect/PPL/Transforms/Simplify/Bounds.h"
#include "Dialect/PPL/Transforms/Simplify/Constants.h"
#include "Tensor/Derivatives/Certainty.h"
#include "Tensor/Extent.h"
#include "Tensor/Graph/Walks.h"

#include <map>

namespace ppl::ir {

/// Rewrites tensor graphs to a normal form:
///
///  - equal computations are one node;
///  - a broadcast comes after the arithmetic, so each value has only the axes that it varies along;
///  - a sign or a power of two is the outermost factor of a product, where others can cancel it;
///  - a factor that does not vary along a sum is outside it;
///  - a condition that is the same throughout is a literal, and a gather by a range is a view;
///  - the body of a recurrence holds only what its carry feeds, and no square root that the next
///  step squares;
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

private:
  using Op = ppl::detail::Op;
  using Integers = std::vector<int64_t>;
  using Extent = ppl::detail::Extent;
  using Extents = ppl::detail::Extents;

  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override;

  /// x as a sign or a small power of two, times the rest.
  static std::pair<double, Tensor> splitFactor(const Tensor &x);
  /// Appends numbers that are equal for bodies that compute the same.
  static void describe(const ppl::detail::Body &body, Integers &key);

  // Each of these takes tensors in normal form, and returns one.
  Tensor intern(Op op, std::vector<Tensor> operands, Integers attributes = {},
                std::shared_ptr<const ppl::detail::Body> body = {});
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

  // SimplifyTails.cpp. Each is undefined if it knows no closed form.
  /// A quotient that is a sigmoid, written out in exponentials.
  Tensor asSigmoid(const Tensor &dividend, const Tensor &divisor);
  /// 1 - factor * x.
  Tensor complement(double factor, const Tensor &x);
  /// log(p), or log(1 - p).
  Tensor logOf(const Tensor &p, bool ofComplement, int depth = 0);

  // SimplifyShapes.cpp
  /// As an operand.
  Tensor sizeOf(const Extent &extent);
  /// The first of some positions that follow each other, if they are known to.
  std::optional<int64_t> startOfRange(const Tensor &positions);
  Tensor resize(Op op, const Tensor &x, const Extents &sizes);
  Tensor broadcast(const Tensor &x, const Extents &sizes);
  /// What x is a broadcast of, in the rank of x.
  Tensor narrowed(const Tensor &x);
  Tensor reshape(const Tensor &x, const Extents &sizes);
  Tensor transpose(const Tensor &x, const Integers &order);
  Tensor slice(const Tensor &x, int64_t axis, const Extent &start, const Extent &length,
               int depth = 0);
  Tensor gather(const Tensor &table, int64_t axis, const Tensor &index);
  Tensor reduce(Op op, const Tensor &x, const Integers &axes, int depth = 0);

  // SimplifyLoops.cpp
  /// Of a loop whose body is in normal form, and whose operands need not be.
  Tensor internLoop(const Tensor &tuple);
  Tensor whileLoop(const ppl::detail::Node &node, const std::vector<Tensor> &operands);
  Tensor recurrence(const ppl::detail::Node &node, const std::vector<Tensor> &operands);

  Options options_;
  Bounds bounds_;
  Constants constants_;
  ppl::detail::Certainty certainty_;
  /// Of the roots that have left a recurrence.
  std::unordered_map<const ppl::detail::Node *, Tensor> squares_;
  /// As they were before rewriting.
  std::unordered_map<const ppl::detail::Node *, Tensor> sharedDivisors_;
  /// For each divisor, the first tensor that it has divided.
  std::unordered_map<const ppl::detail::Node *, Tensor> dividends_;
  /// By primitive, attributes and operands, or by the dtype and bits of a literal. The operands are
  /// held too, so that their addresses are not reused.
  std::map<Integers, std::pair<Tensor, std::vector<Tensor>>> nodes_;
};

} // namespace ppl::ir
