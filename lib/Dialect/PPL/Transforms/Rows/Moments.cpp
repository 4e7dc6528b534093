#include "Dialect/PPL/Transforms/Rows/Moments.h"

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Tensor/Primitives/PositiveDefinite.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

/// A made-up row is rounded at the size of its mean, so that may be at most this many spreads.
constexpr double largestOffset = 100;
/// Stands for any degree above two, and for that of what is no polynomial.
constexpr int higher = 3;

/// The degree of a tensor of a RowFunction, as a polynomial in the reals of its row.
int degreeOf(const Tensor &root) {
  std::unordered_map<const Node *, int> degrees;
  for (const Tensor &x :
       topologicalOrder({&root, 1}, [](const Node &node) { return !(node.dependence & OnStep); })) {
    int most = 0, total = 0;
    for (const Tensor &used : rawNode(x)->operands) {
      most = std::max(most, degrees[rawNode(used)]);
      total += degrees[rawNode(used)];
    }
    const bool isLinear = is(x, Op::Add) || is(x, Op::Sub) || is(x, Op::Sum) ||
                          is(x, Op::Assemble) || isA(x, OpKind::View) ||
                          ((is(x, Op::Div) || is(x, Op::Gather)) && !dependsOnStep(operand(x, 1)));
    degrees[rawNode(x)] = x.dtype() != DType::Real              ? higher
                          : is(x, Op::Placeholder)              ? 1
                          : is(x, Op::Mul) || is(x, Op::Matmul) ? std::min(total, higher)
                          : isLinear                            ? most
                                                                : higher;
  }
  return degrees[rawNode(root)];
}

/// The squared length of each column of a triangular solve, with the rows as its columns.
struct Distances {
  static std::optional<Distances> of(const Tensor &value) {
    const Tensor *x = &value;
    bool hasClosedForm = false;
    for (; is(*x, Op::Reshape) || is(*x, Op::InverseForm) || (hasClosedForm && is(*x, Op::Detach));
         x = &operand(*x))
      hasClosedForm |= is(*x, Op::InverseForm);
    if (!is(*x, Op::Sum) || rawNode(*x)->attributes != Integers{0} || !is(operand(*x), Op::Mul))
      return std::nullopt;
    const Tensor &solve = operand(operand(*x));
    if (!same(solve, operand(operand(*x), 1)) || !is(solve, Op::SolveTriangular) ||
        solve.rank() != 2)
      return std::nullopt;
    return Distances{solve, hasClosedForm};
  }

  Tensor rows() const { return transpose(operand(solve, 1)); }
  Tensor ofOther(const Tensor &rows) const {
    return hasClosedForm ? inverseForm(operand(solve), transpose(rows))
                         : sum(square(withOperands(solve, {operand(solve), transpose(rows)})), 0);
  }

  Tensor solve;
  bool hasClosedForm;
};

/// Helmert's contrasts: `count` orthonormal columns of `count + 1` numbers that add up to zero.
Tensor contrasts(int64_t count) {
  const Tensor row = unsqueeze(arange(count + 1), 1), column = arange(count) + 1.0;
  return where(row < column, 1.0, where(row == column, -column, 0.0)) / sqrt(column * (column + 1));
}

/// Replaces the rows by the corners of a simplex with their moments. Returns the weight of each.
std::optional<Tensor> keepMoments(Rows &rows, int64_t width, Evidence &evidence) {
  std::vector<Tensor> flat;
  for (const Tensor &column : rows.columns)
    flat.push_back(reshape(column, {rows.count, peekCount(column.shape()) / rows.count}));
  const Tensor matrix = cat(flat, 1);
  const Tensor weight =
      unsqueeze(expand(rows.weights[0].defined() ? rows.weights[0] : 1.0, {rows.count}), 1);
  const Tensor mass = sum(cast(weight, DType::Real)), rough = sum(weight * matrix, 0) / mass;
  const Tensor means = rough + sum(weight * (matrix - rough), 0) / mass;
  const Tensor factor =
      triangularFactors(sqrt(weight / mass) * (matrix - means), expand(0, {rows.count}), 1, width);
  const Tensor spread = sqrt(sum(square(factor), 0));
  const Tensor roundsWell = abs(means) <= largestOffset * spread || all(matrix == means, 0);
  if (!evidence.assume(all(isFinite(spread) && roundsWell)))
    return std::nullopt;

  rows.count = width + 1;
  const Tensor corners = means + sqrt(Tensor(rows.count)) * matmul(contrasts(width), factor);
  for (int64_t i = 0, start = 0; i < std::ssize(flat); ++i) {
    const int64_t end = start + flat[i].size(1).peek();
    rows.columns[i] = reshape(slice(corners, 1, std::exchange(start, end), end),
                              rows.columns[i].shape().with(0, rows.count));
  }
  return mass / rows.count;
}

} // namespace

std::optional<SumOfSquares> sumByMoments(const Term &term, Evidence &evidence) {
  const std::optional<Distances> distances = Distances::of(term.value);
  const Tensor ofRows = distances ? distances->rows() : term.value;
  const std::optional<RowFunction> function = RowFunction::of({&ofRows, 1});
  if (!function || degreeOf(function->results()[0]) != (distances ? 1 : 2))
    return std::nullopt;
  Rows rows(*function, term.rows(), {term.weight});
  int64_t width = 0;
  for (const RowFunction::Column &column : function->columns())
    width += peekCount(column.placeholder.shape());
  if ((term.mask.defined() && !rows.keep(term.mask, evidence)) || 2 * (width + 1) > rows.count ||
      !isWorthFactorising(rows.count, width) || !evidence.assume(function->indicesAreValid()))
    return std::nullopt;
  const std::optional<Tensor> weight = keepMoments(rows, width, evidence);
  if (!weight)
    return std::nullopt;
  const Tensor values = function->batched(function->results(), {rows.count}, rows.columns)[0];
  return SumOfSquares{*weight * sum(distances ? distances->ofOther(values) : values),
                      fmt::format("{} rows with the same moments", rows.count)};
}

} // namespace ppl::ir
