#include "Tensor/Primitives/KernelCall.h"

#include "Tensor/Numerics/ChainKernel.h"

namespace ppl::detail {

KernelCall describeCall(const Node &node) {
  const Shape &shape = node.shape;
  auto count = [](const Shape &part) { return product(extentsOf(part)); };
  KernelCall call{std::string(primitive(node.op).name)};
  if (node.op == Op::LogDet || node.op == Op::InverseForm) {
    call.sizes = {count(shape)};
  } else if (node.op == Op::Matmul) {
    call.sizes = {count(shape.dropLast(2)), Extent(shape[-2]), Extent(node.operands[0].size(-1)),
                  Extent(shape[-1])};
  } else if (node.op == Op::Cumsum) {
    int64_t axis = node.attributes[0];
    call.callee += node.dtype == DType::Int ? "_int" : "";
    call.sizes = {count(shape.first(axis)), Extent(shape[axis]),
                  count(shape.last(shape.rank() - axis - 1)), node.attributes[1]};
  } else if (node.op == Op::Routine) {
    call.callee += std::to_string(node.operands.size());
    call.sizes = {count(shape), node.attributes[0]};
  } else if (node.op == Op::ChainSweep) {
    Extents table = extentsOf(node.operands[0].shape().last(2));
    call.sizes = {count(shape.dropLast(1)), table[0], table[1], Extent(node.operands[2].size(-1))};
    call.work = arrays::chainSweepWork(table[0], table[1]);
  } else {
    call.sizes = {count(shape.dropLast(2)), Extent(shape[-2])};
    if (node.op == Op::SolveTriangular)
      call.sizes.insert(call.sizes.end(), {Extent(shape[-1]), node.attributes[0]});
  }
  return call;
}

void kernels::chainSweep(Node &node) {
  KernelCall call = describeCall(node);
  std::vector<double> work(call.work.constant());
  auto x = [&](size_t i) { return rawNode(node.operands[i])->reals(); };
  auto size = [&](size_t i) { return call.sizes[i].constant(); };
  arrays::chainSweep(x(0), x(1), x(2), x(3), x(4), x(5), work.data(), &node.allocate()->real,
                     size(0), size(1), size(2), size(3));
}

} // namespace ppl::detail
