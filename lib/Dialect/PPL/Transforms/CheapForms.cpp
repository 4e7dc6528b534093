#include "Dialect/PPL/Transforms/CheapForms.h"

#include "Dialect/PPL/Transforms/CheckedIndex.h"
#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Rows/Terms.h"
#include "Tensor/Derivatives/Adjoint.h"
#include "Tensor/Primitives/Functions.h"
#include "Tensor/Regions/Body.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

/// If the divisor is repeated, the quotients share its reciprocal anyway.
static bool dividesElementwise(const Tensor &x, size_t i) {
  return is(x, Op::Div) && i == 1 && extentsOf(x) == extentsOf(operand(x, 1));
}

/// Whether a gather takes one of a few elements from each of many rows, as the data says.
static bool picksInEachRow(const Tensor &x) {
  // The mask is as large as the table, and bind has to store it.
  constexpr int64_t longestRow = 32;
  if (!is(x, Op::Gather) || dependsOnLatent(operand(x, 1)) || isOpen(operand(x).shape()))
    return false;
  const int64_t axis = rawNode(x)->attributes[0];
  return operand(x).size(axis).peek() <= longestRow &&
         sizesOf(x) == operand(x).shape().with(axis, 1).peek() &&
         peekCount(operand(x, 1).shape()) >= TermFinder::fewestRows;
}

static Tensor selectInEachRow(const Tensor &table, const Tensor &index, int64_t axis) {
  const Tensor places = reshape(arange(table.size(axis)),
                                Shape(Integers(table.rank(), 1)).with(axis, table.size(axis)));
  return sum(where(checkedIndex(index, table.size(axis).peek()) == places, table, 0.0), axis,
             {.keepDims = true});
}

bool CheapForms::stopsAt(const Node &node) const { return !(node.dependence & OnLatent); }

Tensor CheapForms::ofResult(const Tensor &root) {
  noteUses(topologicalOrder(
      {&root, 1}, [&](const Node &node) { return seen_.contains(&node) || stopsAt(node); }));
  usedOtherwise_.insert(rawNode(root));
  return (*this)(root);
}

void CheapForms::noteUses(const std::vector<Tensor> &graph) {
  for (const Tensor &x : graph) {
    seen_.insert(rawNode(x));
    for (size_t i = 0; i < rawNode(x)->operands.size(); ++i)
      if (is(operand(x, i), Op::Exp) && !dividesElementwise(x, i))
        usedOtherwise_.insert(rawNode(operand(x, i)));
  }
}

Tensor CheapForms::rebuild(const Tensor &tensor, std::vector<Tensor> operands) {
  const Node &node = *rawNode(tensor);
  for (size_t i = 0; i < operands.size(); ++i)
    if (active_.contains(rawNode(node.operands[i])) && derivatives::passesDerivative(node, i))
      active_.insert(&node);
  if (operands.empty())
    return tensor;
  if (active_.contains(&node)) {
    if (node.op == Op::Recurrence || node.op == Op::While)
      return rebuildLoop(node, std::move(operands));
    if (node.op == Op::Pow)
      return apply(smoothPow, std::move(operands));
    if (picksInEachRow(tensor))
      return selectInEachRow(operands[0], operands[1], node.attributes[0]);
    if (dividesElementwise(tensor, 1) && is(operands[1], Op::Exp) &&
        !usedOtherwise_.contains(rawNode(node.operands[1])))
      return operands[0] * exp(-operand(operands[1]));
  }
  return withOperands(tensor, std::move(operands));
}

Tensor CheapForms::rebuildLoop(const Node &node, std::vector<Tensor> operands) const {
  auto body = std::make_shared<Body>(*node.body);
  CheapForms inside;
  for (size_t i = 0; i < body->parameters.size(); ++i) {
    const Tensor &parameter = body->parameters[i];
    inside.replace(parameter, parameter);
    if (i < body->results.size() ||
        active_.contains(rawNode(node.operands[Body::firstOperand + i])))
      inside.addVariable(parameter);
  }
  inside.noteUses(body->graph());
  for (Tensor &result : body->results)
    result = inside(result);
  return apply(node.op, std::move(operands), node.attributes, std::move(body));
}

} // namespace ppl::ir
