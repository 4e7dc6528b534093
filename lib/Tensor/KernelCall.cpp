#include "Tensor/KernelCall.h"

#include "Tensor/ChainKernel.h"

namespace ppl::detail {

KernelCall describeCall(const Node &node) {
  const Shape &shape = node.shape;
  KernelCall call{std::string(primitive(node.op).name)};
  if (node.op == Op::LogDet || node.op == Op::InverseForm) {
    call.sizes = {peekCount(shape)};
  } else if (node.op == Op::Matmul) {
    call.sizes = {peekCount(shape.dropLast(2)), shape[-2].peek(), node.operands[0].size(-1).peek(),
                  shape[-1].peek()};
  } else if (node.op == Op::Cumsum) {
    int64_t axis = node.attributes[0];
    call.callee += node.dtype == DType::Int ? "_int" : "";
    call.sizes = {peekCount(shape.first(axis)), shape[axis].peek(),
                  peekCount(shape.last(shape.rank() - axis - 1)), node.attributes[1]};
  } else if (node.op == Op::Routine) {
    call.callee += std::to_string(node.operands.size());
    call.sizes = {peekCount(shape), node.attributes[0]};
  } else if (node.op == Op::ChainSweep) {
    std::vector<int64_t> table = node.operands[0].shape().last(2).peek();
    call.sizes = {peekCount(shape.dropLast(1)), table[0], table[1],
                  node.operands[2].size(-1).peek()};
    call.work = arrays::chainSweepWork(table[0], table[1]);
  } else {
    call.sizes = {peekCount(shape.dropLast(2)), shape[-2].peek()};
    if (node.op == Op::SolveTriangular)
      call.sizes.insert(call.sizes.end(), {shape[-1].peek(), node.attributes[0]});
  }
  return call;
}

void kernels::chainSweep(Node &node) {
  KernelCall call = describeCall(node);
  std::vector<double> work(call.work);
  auto x = [&](size_t i) { return rawNode(node.operands[i])->reals(); };
  arrays::chainSweep(x(0), x(1), x(2), x(3), x(4), x(5), work.data(), &node.allocate()->real,
                     call.sizes[0], call.sizes[1], call.sizes[2], call.sizes[3]);
}

} // namespace ppl::detail
