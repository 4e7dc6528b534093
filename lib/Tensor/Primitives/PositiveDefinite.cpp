#include "Tensor/Primitives/PositiveDefinite.h"

#include "Tensor/Primitives/Rules.h"

namespace ppl::detail {

using namespace rules;

namespace {

using namespace derivatives;

Tensor detached(const Tensor &x) { return apply(Op::Detach, {x}); }

/// The operand that detached() was given, after the simplifier; undefined if it is not to be found.
Tensor reattached(const Tensor &x) {
  const Node &node = nodeOf(x);
  if (node.op == Op::Detach)
    return node.operands[0];
  if (!dependsOnLatent(x))
    return x;
  Tensor narrow = node.op == Op::Broadcast ? reattached(node.operands[0]) : Tensor();
  return narrow.defined() ? expand(narrow, node.shape) : narrow;
}

/// `value` has the shape of a matrix, with one row.
Tensor offerClosedForm(Op op, const Tensor &value, const Tensor &lower,
                       const Tensor &columns = {}) {
  const Node &factor = nodeOf(lower);
  if (factor.op != Op::Cholesky || !dependsOnLatent(lower) || isTiny(lower.size(-1)) ||
      !compatible(lower.shape().dropLast(2), value.shape().dropLast(2)))
    return value;
  Shape batch = value.shape().dropLast(2);
  std::vector<Tensor> operands{value};
  for (const Tensor &x : {factor.operands[0], columns})
    if (x.defined())
      operands.push_back(detached(expand(cast(x, DType::Real), batch + x.shape().last(2))));
  return apply(op, std::move(operands), {false});
}

/// The node with its gradient in closed form or, if that would gain nothing, its bare value.
Tensor takeClosedForm(const Node &node, const std::vector<Tensor> &operands, bool isFinal) {
  if (isFinal)
    return operands[0];
  if (node.attributes[0])
    return {};
  // A matrix that a batch shares would be inverted once for each member.
  if (nodeOf(operands[1]).op != Op::Detach)
    return operands[0];
  std::vector<Tensor> swapped{detached(operands[0])};
  for (size_t i = 1; i < operands.size(); ++i)
    if (!swapped.emplace_back(reattached(operands[i])).defined())
      return operands[0];
  return apply(node.op, std::move(swapped), {true});
}

void inferClosedForm(Node &node) {
  std::string_view name = node.op->name;
  bool hasColumns = node.op == Op::InverseForm;
  const Shape &matrix = operand(node, 1).shape;
  checkSquare(matrix, name);
  if (hasColumns)
    checkProduct(matrix, operand(node, 2).shape, name);
  node.shape = operand(node, 0).shape;
  Shape expected = (hasColumns ? operand(node, 2).shape : matrix.with(-1, 1)).with(-2, 1);
  if (!compatible(node.shape, expected))
    mismatch("the value of {} must have the shape {}, but it has {}", name, expected.str(),
             node.shape.str());
}

Adjoint reverseLogDet(const Tensor &result, const Adjoint &adjoint, size_t operand) {
  if (operand == 0)
    return adjoint;
  Tensor inverse = apply(Op::CholeskyInverse, {ppl::cholesky(operandOf(result, 1))});
  return fromSymmetric({adjoint.value * inverse, adjoint.live});
}

Adjoint reverseInverseForm(const Tensor &result, const Adjoint &adjoint, size_t operand) {
  if (operand == 0)
    return adjoint;
  Tensor x = choleskySolve(ppl::cholesky(operandOf(result, 1)), operandOf(result, 2));
  if (operand == 2)
    return {2.0 * adjoint.value * x, adjoint.live};
  x = zeroUnless(adjoint.live, x);
  return fromSymmetric(
      {ppl::matmul(-adjoint.selected() * x, ppl::transpose(x)), anyLive(adjoint, -1)});
}

/// With the gradient in closed form.
Tensor example(Op op, ExampleInput x) {
  const Tensor matrix = x({2, 3, 3}) + 3 * eye(3), columns = x({2, 3, 2});
  const Tensor lower = cholesky(detached(matrix));
  if (op == Op::LogDet)
    return apply(op, {reshape(logDetOfFactor(lower), {2, 1, 1}), matrix}, {true});
  return apply(op, {unsqueeze(inverseForm(lower, detached(columns)), -2), matrix, columns}, {true});
}

// clang-format off
constexpr Primitive table[] = {
    kernel({.name = "log_det", .traits = IsFirstOperand, .arity = 2, .attributes = 1,
            .infer = inferClosedForm, .evaluate = share, .reverse = reverseLogDet,
            .forward = byTransposing, .axis = leadingAxes<2>, .batch = batchInFull,
            .expand = takeClosedForm, .example = [](ExampleInput x) { return example(Op::LogDet, x); }}),
    kernel({.name = "inverse_form", .traits = IsFirstOperand, .arity = 3, .attributes = 1,
            .infer = inferClosedForm, .evaluate = share, .reverse = reverseInverseForm,
            .forward = byTransposing,
            .axis = [](const Node &node, size_t i, int64_t axis) {
              const int64_t rank = node.shape.rank();
              return keptIf(axis < rank - 2 || (i != 1 && axis == rank - 1), axis);
            },
            .batch = batchInFull, .expand = takeClosedForm,
            .example = [](ExampleInput x) { return example(Op::InverseForm, x); }}),
};
// clang-format on

} // namespace

extern constinit const Family closedFormFamily = table;

constinit const Op Op::LogDet = row(table, "log_det");
constinit const Op Op::InverseForm = row(table, "inverse_form");

Tensor logDetOfFactor(const Tensor &lower) {
  Shape batch = lower.shape().dropLast(2);
  Tensor value = 2.0 * sum(log(diagonal(lower)), -1);
  return reshape(offerClosedForm(Op::LogDet, reshape(value, batch + Shape{1, 1}), lower), batch);
}

Tensor inverseForm(const Tensor &lower, const Tensor &columns) {
  Tensor value = sum(square(solveTriangular(lower, columns)), -2, {.keepDims = true});
  return squeeze(offerClosedForm(Op::InverseForm, value, lower, columns), -2);
}

} // namespace ppl::detail
