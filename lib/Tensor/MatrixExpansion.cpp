#include "Tensor/MatrixExpansion.h"

#include "ppl/Tensor/Operations.h"

namespace ppl::detail {

Tensor expandMatrixOp(const Node &node, const std::vector<Tensor> &operands) {
  if (node.op != Op::Matmul)
    return {};
  return sum(unsqueeze(operands[0], -1) * unsqueeze(operands[1], -3), -2);
}

} // namespace ppl::detail
