#include "Dialect/PPL/Transforms/CheapForms.h"

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Tensor/Derivatives/Adjoint.h"
#include "Tensor/Primitives/Functions.h"
#include "Tensor/Regions/Body.h"
#include "ppl/Tensor/Elementwise.h"

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

/// If the divisor is repeated, the quotients share its reciprocal anyway.
static bool dividesElementwise(const Tensor &x, size_t i) {
  return is(x, Op::Div) && i == 1 && extentsOf(x) == extentsOf(operand(x, 1));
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
