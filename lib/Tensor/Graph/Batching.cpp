#include "Tensor/Graph/Batching.h"

#include "Tensor/Graph/Primitive.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>
#include <numeric>

namespace ppl::detail {

Tensor Batch::withLead(size_t i) const {
  return isBatched(i) ? operands[i] : padAfter(operands[i], 0, shape.rank() + operands[i].rank());
}

Tensor Batch::inFull(size_t i) const {
  return expand(operands[i], shape + node.operands[i].shape());
}

Tensor Batch::applied() const {
  const int64_t lead = shape.rank();
  return applyRearranged(node, operands,
                         node.op->shapeAt ? operands[0].shape().first(lead) + node.shape : Shape(),
                         [&](int64_t axis) { return std::vector{axis + lead}; });
}

Tensor applyRearranged(const Node &node, std::vector<Tensor> operands, const Shape &shape,
                       const std::function<std::vector<int64_t>(int64_t)> &newAxes) {
  if (node.op == Op::Broadcast || node.op == Op::Reshape)
    return node.op == Op::Broadcast ? expand(operands[0], shape) : reshape(operands[0], shape);
  if (node.op->shapeAt) {
    operands.resize(node.op->shapeAt);
    operands.insert(operands.end(), shape.begin(), shape.end());
  }
  std::vector<int64_t> attributes;
  for (int64_t i = 0; int64_t attribute : node.attributes)
    if (node.op->axisAttributes < 0 || i++ < node.op->axisAttributes)
      std::ranges::copy(newAxes(attribute), std::back_inserter(attributes));
    else
      attributes.push_back(attribute);
  return node.op == Op::Transpose
             ? permute(operands[0], attributes)
             : apply(node.op, std::move(operands), std::move(attributes), node.body);
}

Tensor rotateAxes(const Tensor &x, int64_t count, int64_t past) {
  std::vector<int64_t> order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin(), order.begin() + count, order.begin() + count + past);
  return permute(x, order);
}

Tensor padAfter(const Tensor &x, int64_t lead, int64_t rank) {
  int64_t own = x.rank() - lead;
  return reshape(x, x.shape().first(lead) + Shape(std::vector<int64_t>(rank - own, 1)) +
                        x.shape().last(own));
}

Tensor applyBatched(const Node &node, std::vector<Tensor> operands, const Shape &batch) {
  if (std::ranges::equal(operands, node.operands, {}, &Tensor::rank, &Tensor::rank))
    return reapply(node, std::move(operands));
  LocationScope scope(node.location);
  Batch all{node, std::move(operands), batch};
  for (size_t i = 0; i < node.operands.size(); ++i)
    if (all.isBatched(i) && operandRole(node, i) == OperandRole::Size)
      throw Error(ErrorKind::LatentBranch, "a size must be the same in every step and state");
  return ruleOf(node.op, &Primitive::batch, "rule for batches")(std::move(all));
}

Tensor Batcher::expanded(const Tensor &x) { return expand((*this)(x), batch_ + x.shape()); }

Tensor Batcher::rebuild(const Tensor &tensor, std::vector<Tensor> operands) {
  const Node &node = nodeOf(tensor);
  if (operands.empty() || std::ranges::equal(operands, node.operands, {}, rawNode, rawNode))
    return tensor;
  return applyBatched(node, std::move(operands), batch_);
}

} // namespace ppl::detail
