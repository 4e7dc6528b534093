#include "Tensor/Graph/Walks.h"

#include "Tensor/Failure.h"
#include "Tensor/Graph/Primitive.h"
#include "ppl/Tensor/Elementwise.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>

namespace ppl::detail {

std::vector<Tensor> topologicalOrder(std::span<const Tensor> roots,
                                     const std::function<bool(const Node &)> &skip) {
  std::vector<Tensor> order;
  std::unordered_set<const Node *> seen;
  std::vector<std::pair<const Tensor *, size_t>> path;
  auto visit = [&](const Tensor &tensor) {
    const Node *node = rawNode(tensor);
    if (!(skip && skip(*node)) && seen.insert(node).second)
      path.emplace_back(&tensor, 0);
  };
  for (const Tensor &root : roots) {
    visit(root);
    while (!path.empty()) {
      auto &[tensor, next] = path.back();
      const std::vector<Tensor> &operands = rawNode(*tensor)->operands;
      if (next < operands.size()) {
        visit(operands[next++]);
      } else {
        order.push_back(*tensor);
        path.pop_back();
      }
    }
  }
  return order;
}

bool showsElements(const Node &node) { return node.op->has(ShowsElements); }

const Tensor &sourceOf(const Tensor &x) {
  const Tensor *source = &resolved(x);
  while (showsElements(*rawNode(*source)))
    source = &resolved(rawNode(*source)->operands[0]);
  return *source;
}

/// Brings the operands that a primitive needs in one dtype to one, and sizes to integers.
static void promoteOperands(const Node &node, std::vector<Tensor> &operands) {
  std::vector<size_t> alike;
  DType common = DType::Bool;
  for (size_t i = 0; i < operands.size(); ++i) {
    DType old = rawNode(node.operands[i])->dtype;
    switch (operandRole(node, i)) {
    case OperandRole::Elements:
      alike.push_back(i);
      common = std::max({common, old, operands[i].dtype()});
      break;
    case OperandRole::Condition:
      operands[i] = cast(operands[i], DType::Bool);
      break;
    case OperandRole::Size:
      operands[i] = Size(operands[i]);
      break;
    case OperandRole::Index:
      operands[i] = cast(operands[i], std::max(operands[i].dtype(), DType::Int));
      break;
    }
  }
  for (size_t i : alike)
    operands[i] = cast(operands[i], common);
}

Tensor reapply(const Node &node, std::vector<Tensor> operands) {
  LocationScope scope(node.location);
  // A boolean that was made a number for arithmetic must not truncate the reals that replace it.
  if (node.op == Op::Cast && rawNode(node.operands[0])->dtype == DType::Bool &&
      operands[0].dtype() == DType::Real)
    return operands[0];
  auto dtypeOf = [](const Tensor &tensor) { return rawNode(tensor)->dtype; };
  if (node.op->kind != OpKind::Region &&
      !std::ranges::equal(operands, node.operands, {}, &Tensor::dtype, dtypeOf))
    promoteOperands(node, operands);
  // An alias follows the dtype of what it stands for.
  if (node.op == Op::Cast && rawNode(node.operands[0])->dtype == node.dtype)
    return operands[0];
  return apply(node.op, std::move(operands), node.attributes, node.body);
}

Tensor asIntegers(const Tensor &value, Location location) {
  Tensor integers = cast(value, DType::Int);
  if (auto failure = describeFailure(integers == value, value))
    throw Error(ErrorKind::TooLarge,
                fmt::format("a result that is kept as integers must fit in 64 bits, but {}; cast "
                            "what it is computed from to DType::Real",
                            *failure),
                location);
  return integers;
}

std::vector<Tensor> evaluate(std::span<const Tensor> roots,
                             const std::function<Tensor(const Tensor &)> &valueOfLeaf) {
  Deferral now(false);
  struct Slot {
    Tensor value;
    int64_t uses = 0;
  };
  std::vector<Tensor> order = topologicalOrder(roots);
  std::unordered_map<const Node *, Slot> slots;
  for (const Tensor &tensor : order)
    for (const Tensor &operand : rawNode(tensor)->operands)
      ++slots[rawNode(operand)].uses;
  for (const Tensor &root : roots)
    ++slots[rawNode(root)].uses;

  auto take = [&](std::span<const Tensor> tensors) {
    std::vector<Tensor> values;
    for (const Tensor &tensor : tensors) {
      Slot &slot = slots[rawNode(tensor)];
      values.push_back(--slot.uses == 0 ? std::move(slot.value) : slot.value);
    }
    return values;
  };
  for (const Tensor &tensor : order) {
    const Node &node = *rawNode(tensor);
    if (!node.operands.empty())
      slots[&node].value = reapply(node, take(node.operands));
    else
      slots[&node].value = node.op == Op::Constant ? tensor : valueOfLeaf(tensor);
  }
  std::vector<Tensor> values = take(roots);
  for (size_t i = 0; i < values.size(); ++i)
    if (const Node &root = *rawNode(roots[i]);
        root.dtype == DType::Int && values[i].dtype() == DType::Real)
      values[i] = asIntegers(values[i], root.location);
  return values;
}

Tensor GraphRewriter::operator()(const Tensor &root) {
  auto replacementOf = [&](const Tensor &tensor) {
    auto found = done_.find(rawNode(tensor));
    if (found == done_.end())
      found = done_.try_emplace(rawNode(tensor), tensor, rebuild(tensor, {})).first;
    return found->second.second;
  };
  auto skip = [&](const Node &node) { return done_.contains(&node) || stopsAt(node); };
  for (const Tensor &tensor : topologicalOrder({&root, 1}, skip)) {
    LocationScope scope(rawNode(tensor)->location);
    std::vector<Tensor> operands;
    for (const Tensor &operand : rawNode(tensor)->operands)
      operands.push_back(replacementOf(operand));
    done_.try_emplace(rawNode(tensor), tensor, rebuild(tensor, std::move(operands)));
  }
  return replacementOf(root);
}

} // namespace ppl::detail
