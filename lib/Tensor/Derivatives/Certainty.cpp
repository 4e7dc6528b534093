#include "Tensor/Derivatives/Certainty.h"

#include "Tensor/Graph/Primitive.h"
#include "Tensor/Graph/Walks.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>

namespace ppl::detail {

namespace {

/// The most elements that a tensor may have if it is computed for a proof.
constexpr int64_t largestComputed = int64_t{1} << 16;

bool isConstant(const Node &node) { return node.dependence == OnNothing && node.hasValue(); }

bool growsWithItsOperands(const Node &node) {
  return node.op->has(Grows) || (node.op == Op::Less && literalOf(node.operands[0]) == 0);
}

} // namespace

bool Certainty::holds(const Tensor &condition) {
  Deferral now(false);
  auto skip = [&](const Node &node) { return node.dtype == DType::Real || known_.contains(&node); };
  for (const Tensor &x : topologicalOrder({&condition, 1}, skip)) {
    Floor floor =
        isConstant(*rawNode(x)) ? Floor{all(x >= 0).item<bool>(), x} : floorOf(*rawNode(x));
    if (!floor.exists)
      floor = {.exists = x.dtype() == DType::Bool};
    known_.try_emplace(rawNode(x), x, floor);
  }
  const Tensor &least = known_.at(rawNode(condition)).second.value;
  return least.defined() && all(least).item<bool>();
}

Certainty::Floor Certainty::floorOf(const Node &node) const {
  int64_t count = peekCount(node.shape);
  if (!growsWithItsOperands(node) || count <= 0 || count > largestComputed ||
      std::ranges::any_of(node.shape, &Size::isSymbolic))
    return {};
  std::vector<Tensor> operands;
  bool isZero = true;
  for (const Tensor &x : node.operands) {
    auto found = known_.find(rawNode(x));
    bool isSize = operandRole(node, operands.size()) == OperandRole::Size;
    if (found == known_.end() || !found->second.second.exists ||
        (isSize && !isConstant(*rawNode(x))))
      return {};
    const Tensor &least = operands.emplace_back(found->second.second.value);
    isZero &= isSize || !least.defined() || literalOf(least) == 0;
  }
  if (isZero)
    return {.exists = true};
  for (size_t i = 0; i < operands.size(); ++i)
    if (const Node &own = *rawNode(node.operands[i]); !operands[i].defined()) {
      if (std::ranges::any_of(own.shape, &Size::isSymbolic))
        return {};
      operands[i] = expand(cast(0, own.dtype), own.shape);
    }
  return {true, reapply(node, std::move(operands))};
}

} // namespace ppl::detail
