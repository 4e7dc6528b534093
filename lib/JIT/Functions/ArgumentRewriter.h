#pragma once

#include "Dialect/PPL/IR/Statements.h"
#include "Tensor/Graph/Walks.h"

namespace ppl::detail {

/// Fixes a recorded graph to the present sizes, and puts other leaves in the place of the entries
/// that it was traced on.
class ArgumentRewriter : public GraphRewriter {
public:
  using LeafFor = std::function<Tensor(const Tensor &entry)>;

  explicit ArgumentRewriter(LeafFor leafFor) : leafFor_(std::move(leafFor)) {}

  /// That the sizes which came from an entry's numbers stay as they are.
  std::vector<ir::Assumption> assumptions;

private:
  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override {
    const Node &node = nodeOf(tensor);
    if (node.op == Op::Data)
      return leafFor_(tensor);
    if (operands.empty())
      return node.hasValue() ? valueOf(tensor) : tensor;
    for (size_t i = 0; i < operands.size(); ++i)
      if (operandRole(node, i) == OperandRole::Size) {
        if (operands[i].isTracked())
          assumptions.push_back({node.operands[i], valueOf(node.operands[i]), node.location});
        operands[i] = valueOf(node.operands[i]);
      }
    return reapply(node, std::move(operands));
  }

  LeafFor leafFor_;
};

} // namespace ppl::detail
