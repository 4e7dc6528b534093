#include "Tensor/Derivatives/Adjoint.h"

#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl::detail {

Tensor Adjoint::selected() const {
  return live.defined() && !clean ? where(live, value, 0.0) : value;
}

namespace derivatives {

namespace {

constexpr ReduceOptions keepDims{.keepDims = true};

const Tensor &operandOf(const Tensor &result, size_t i) { return nodeOf(result).operands[i]; }
int64_t attributeOf(const Tensor &result, size_t i) { return nodeOf(result).attributes[i]; }

/// 1 for each live element, and 0 for the others.
Tensor liveCounts(const Adjoint &adjoint) {
  return expand(adjoint.live.defined() ? cast(adjoint.live, DType::Int) : 1, adjoint.value.shape());
}

/// Whether any element along some axes is live; undefined if all are.
Tensor anyLive(const Adjoint &adjoint, const Axes &axes) {
  if (!adjoint.live.defined())
    return {};
  return any(expand(adjoint.live, adjoint.value.shape()), axes, keepDims);
}

Tensor zeroUnless(const Tensor &live, const Tensor &x) { return Adjoint{x, live}.selected(); }

Adjoint restrictTo(const Adjoint &adjoint, const Tensor &value, const Tensor &condition) {
  return {value, adjoint.live.defined() ? adjoint.live && condition : condition};
}

/// Moves the elements of an adjoint about.
template <class View>
Adjoint move(const Adjoint &adjoint, View view) {
  Tensor live = adjoint.live;
  if (live.defined() && live.rank() > 0)
    live = view(expand(live, adjoint.value.shape()));
  return {view(adjoint.value), live, adjoint.clean};
}

/// A tensor in the shape of a reduction, with the reduced axes put back at size 1.
Tensor unreduce(const Tensor &result, const Tensor &x) {
  Shape shape = operandOf(result, 0).shape();
  for (int64_t axis : nodeOf(result).attributes)
    shape = shape.with(axis, 1);
  return x.rank() == 0 ? x : ppl::reshape(x, shape);
}

/// Which elements of b a live element of the solution of a triangular system is computed from:
/// those up to the last live one in each column or, with the transpose, from the first on.
Tensor reachedBySolve(const Adjoint &adjoint, bool transposed) {
  const Shape &shape = adjoint.value.shape();
  const Tensor &live = adjoint.live;
  if (!live.defined() || live.rank() < 2 || isStaticOne(live.size(-2)))
    return anyLive(adjoint, -2);
  Tensor rows = unsqueeze(arange(shape[-2]), -1);
  Tensor order = transposed ? (shape[-2] - 1) - rows : rows;
  return expand(order <= ppl::max(ppl::where(live, order, -1), -2, keepDims), shape);
}

/// The adjoint of a matrix of which only the lower triangle is read.
Adjoint ofLowerTriangle(const Adjoint &adjoint) {
  Tensor positions = arange(adjoint.value.size(-1));
  return restrictTo(adjoint, adjoint.value, positions <= unsqueeze(positions, -1));
}

/// The same from a symmetric gradient: an element below the diagonal stands for its mirror image
/// too.
Adjoint fromSymmetric(const Adjoint &adjoint) {
  return ofLowerTriangle({adjoint.value * (2.0 - eye(adjoint.value.size(-1))), adjoint.live});
}

} // namespace

Adjoint unknown(const Tensor &result, const Adjoint &, size_t) {
  const Op op = nodeOf(result).op;
  throw Error(ErrorKind::Unsupported,
              fmt::format("{} cannot be differentiated{}; detach() it", primitive(op).name,
                          op == Op::ChainSweep
                              ? ", so a sum over a chain of states has no second derivative"
                              : ""));
}

Adjoint add(const Adjoint &a, const Adjoint &b) {
  if (rawNode(a.live) == rawNode(b.live))
    return {a.value + b.value, a.live, a.clean && b.clean};
  bool partial = a.live.defined() && b.live.defined();
  return {a.selected() + b.selected(), partial ? a.live || b.live : Tensor(), true};
}

Adjoint sumTo(const Adjoint &adjoint, const Shape &shape) {
  const Shape &from = adjoint.value.shape();
  int64_t extra = from.rank() - shape.rank();
  std::vector<int64_t> axes;
  for (int64_t axis = 0; axis < from.rank(); ++axis)
    if (axis < extra || (shape[axis - extra].peek() == 1 && !isStaticOne(from[axis]) &&
                         (from[axis].peek() != 1 || isStaticOne(shape[axis - extra]))))
      axes.push_back(axis);
  if (axes.empty())
    return adjoint;
  Tensor live = anyLive(adjoint, axes);
  return {ppl::reshape(ppl::sum(adjoint.selected(), axes), shape),
          live.defined() ? ppl::reshape(live, shape) : live, true};
}

Adjoint joinSlices(std::span<const std::pair<Tensor, Adjoint>> slices) {
  const Tensor &first = slices.front().first;
  int64_t axis = attributeOf(first, 0);
  std::vector<Tensor> values{operandOf(first, 0).size(axis)};
  std::vector<Tensor> counts = values;
  for (const auto &[result, adjoint] : slices) {
    values.insert(values.end(), {adjoint.selected(), operandOf(result, 1)});
    counts.insert(counts.end(), {liveCounts(adjoint), operandOf(result, 1)});
  }
  return {apply(Op::Assemble, values, {axis}), apply(Op::Assemble, counts, {axis}) > 0, true};
}

Adjoint passThrough(const Tensor &, const Adjoint &adjoint, size_t) { return adjoint; }

Adjoint negate(const Tensor &, const Adjoint &adjoint, size_t) {
  return {-adjoint.value, adjoint.live, adjoint.clean};
}

Adjoint sub(const Tensor &result, const Adjoint &adjoint, size_t operand) {
  return operand == 0 ? adjoint : negate(result, adjoint, operand);
}

Adjoint where(const Tensor &result, const Adjoint &adjoint, size_t operand) {
  const Tensor &condition = operandOf(result, 0);
  return restrictTo(adjoint, adjoint.value, operand == 1 ? condition : !condition);
}

Adjoint mulOrZero(const Tensor &result, const Adjoint &adjoint, size_t operand) {
  const Tensor &a = operandOf(result, 0);
  const Tensor &b = operandOf(result, 1);
  if (operand == 0)
    return {adjoint.value * b, adjoint.live};
  // A second derivative by `a` passes through its zeros, as long as b is harmless there.
  bool varies = nodeOf(a).dependence & (OnVariable | OnLatent);
  return restrictTo(adjoint, adjoint.value * a, varies ? a != 0 || isFinite(b) : a != 0);
}

Adjoint reshape(const Tensor &result, const Adjoint &adjoint, size_t) {
  return move(adjoint,
              [&](const Tensor &x) { return ppl::reshape(x, operandOf(result, 0).shape()); });
}

Adjoint transpose(const Tensor &result, const Adjoint &adjoint, size_t) {
  const std::vector<int64_t> &order = nodeOf(result).attributes;
  std::vector<int64_t> inverse(order.size());
  for (size_t axis = 0; axis < order.size(); ++axis)
    inverse[order[axis]] = static_cast<int64_t>(axis);
  return move(adjoint, [&](const Tensor &x) { return permute(x, inverse); });
}

Adjoint slice(const Tensor &result, const Adjoint &adjoint, size_t) {
  std::pair<Tensor, Adjoint> only{result, adjoint};
  return joinSlices({&only, 1});
}

Adjoint assemble(const Tensor &result, const Adjoint &adjoint, size_t operand) {
  int64_t axis = attributeOf(result, 0);
  Size length = operandOf(result, operand).size(axis);
  return move(adjoint, [&](const Tensor &x) {
    return apply(Op::Slice, {x, operandOf(result, operand + 1), length}, {axis});
  });
}

Adjoint gather(const Tensor &result, const Adjoint &adjoint, size_t) {
  auto scatter = [&](const Tensor &source) {
    std::vector<Tensor> operands{source, operandOf(result, 1)};
    const Shape &shape = operandOf(result, 0).shape();
    operands.insert(operands.end(), shape.begin(), shape.end());
    return apply(Op::ScatterAdd, operands, {attributeOf(result, 0)});
  };
  // An element that no index picks is not live either: log(p)[i] is fine with zeros elsewhere in p.
  return {scatter(adjoint.selected()), scatter(liveCounts(adjoint)) > 0, true};
}

Adjoint scatterAdd(const Tensor &result, const Adjoint &adjoint, size_t) {
  return move(adjoint, [&](const Tensor &x) {
    return expand(ppl::gather(x, attributeOf(result, 0), operandOf(result, 1)),
                  operandOf(result, 0).shape());
  });
}

Adjoint sum(const Tensor &result, const Adjoint &adjoint, size_t) {
  Adjoint spread = move(adjoint, [&](const Tensor &x) { return unreduce(result, x); });
  spread.value = expand(spread.value, operandOf(result, 0).shape());
  return spread;
}

Adjoint prod(const Tensor &result, const Adjoint &adjoint, size_t) {
  // The product of the others: that of the nonzero ones, times the other zero if there is one.
  const Tensor &x = operandOf(result, 0);
  const std::vector<int64_t> &axes = nodeOf(result).attributes;
  Tensor isZero = x == 0;
  Tensor nonzero = ppl::where(isZero, 1.0, x);
  Tensor zero = ppl::where(isZero, x, 0.0);
  Tensor otherZeros = ppl::sum(isZero, axes, keepDims) - isZero;
  Tensor rest = ppl::where(otherZeros == 0, 1.0,
                           ppl::where(otherZeros == 1, ppl::sum(zero, axes, keepDims) - zero, 0.0));
  Adjoint spread = sum(result, adjoint, 0);
  return {spread.value * (ppl::prod(nonzero, axes, keepDims) / nonzero * rest), spread.live};
}

Adjoint max(const Tensor &result, const Adjoint &adjoint, size_t) {
  Tensor wins = operandOf(result, 0) == unreduce(result, result);
  Adjoint spread = sum(result, adjoint, 0);
  return restrictTo(spread, spread.value / ppl::sum(wins, nodeOf(result).attributes, keepDims),
                    wins);
}

Adjoint cumsum(const Tensor &result, const Adjoint &adjoint, size_t) {
  auto reversed = [&](const Tensor &x) {
    return apply(Op::Cumsum, {x}, {attributeOf(result, 0), !attributeOf(result, 1)});
  };
  return {reversed(adjoint.selected()),
          adjoint.live.defined() ? reversed(liveCounts(adjoint)) > 0 : Tensor(), true};
}

Adjoint matmul(const Tensor &result, const Adjoint &adjoint, size_t operand) {
  Tensor rows = anyLive(adjoint, -1);
  Tensor columns = anyLive(adjoint, -2);
  Tensor g = adjoint.selected();
  if (operand == 0)
    return {ppl::matmul(g, ppl::transpose(zeroUnless(columns, operandOf(result, 1)))), rows};
  return {ppl::matmul(ppl::transpose(zeroUnless(rows, operandOf(result, 0))), g), columns};
}

Adjoint cholesky(const Tensor &lower, const Adjoint &adjoint, size_t) {
  // With P = tril(Lᵀ G), halved on the diagonal, the symmetric gradient is that part of L⁻ᵀ P L⁻¹.
  Tensor p = ppl::matmul(ppl::transpose(lower), tril(adjoint.selected()));
  p = 0.5 * (tril(p) + tril(p, -1));
  Tensor half = ppl::solveTriangular(lower, p, {.transpose = true});
  Tensor s = ppl::solveTriangular(lower, ppl::transpose(half), {.transpose = true});
  return fromSymmetric({0.5 * (s + ppl::transpose(s)), anyLive(adjoint, {-2, -1})});
}

Adjoint solveTriangular(const Tensor &x, const Adjoint &adjoint, size_t operand) {
  bool transposed = attributeOf(x, 0);
  Tensor reached = reachedBySolve(adjoint, transposed);
  Tensor lower = operandOf(x, 0);
  // The elements of the triangle that are read on the way. The rest may be NaN.
  Tensor used = anyLive({x, reached}, {-2, -1});
  if (reached.defined() && !isStaticOne(reached.size(-2))) {
    Tensor rows = any(reached, -1, keepDims);
    used = rows && ppl::transpose(rows);
    lower = ppl::where(used, lower, eye(lower.size(-1)));
  }
  Tensor b = apply(Op::SolveTriangular, {lower, adjoint.selected()}, {!transposed});
  if (operand == 1)
    return {b, reached};
  Tensor left = zeroUnless(reached, transposed ? x : b);
  Tensor right = zeroUnless(reached, transposed ? b : x);
  return ofLowerTriangle({-ppl::matmul(left, ppl::transpose(right)), used});
}

Adjoint choleskyInverse(const Tensor &inverse, const Adjoint &adjoint, size_t) {
  Tensor g = adjoint.selected();
  Tensor byMatrix = ppl::matmul(ppl::matmul(inverse, g + ppl::transpose(g)), inverse);
  return ofLowerTriangle(
      {-ppl::matmul(byMatrix, tril(operandOf(inverse, 0))), anyLive(adjoint, {-2, -1})});
}

// These two factorise the matrix again, so that their gradients can be differentiated. The
// simplifier merges the factorisations.

Adjoint logDet(const Tensor &result, const Adjoint &adjoint, size_t operand) {
  if (operand == 0)
    return adjoint;
  Tensor inverse = apply(Op::CholeskyInverse, {ppl::cholesky(operandOf(result, 1))});
  return fromSymmetric({adjoint.value * inverse, adjoint.live});
}

Adjoint inverseForm(const Tensor &result, const Adjoint &adjoint, size_t operand) {
  if (operand == 0)
    return adjoint;
  Tensor x = choleskySolve(ppl::cholesky(operandOf(result, 1)), operandOf(result, 2));
  if (operand == 2)
    return {2.0 * adjoint.value * x, adjoint.live};
  x = zeroUnless(adjoint.live, x);
  return fromSymmetric(
      {ppl::matmul(-adjoint.selected() * x, ppl::transpose(x)), anyLive(adjoint, -1)});
}

} // namespace derivatives
} // namespace ppl::detail
