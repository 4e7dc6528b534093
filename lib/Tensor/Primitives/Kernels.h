#pragma once

// The Primitive::evaluate of each primitive.

#include "Tensor/Graph/Node.h"
#include "Tensor/Numerics/Strides.h"

#include <utility>

namespace ppl::detail::kernels {

/// Computes each element of a node as `function` of the elements of its N operands.
template <size_t N, class Function>
void map(Node &node, Function function) {
  Element *out = node.allocate();
  std::array<const Element *, N> in{};
  std::array<int64_t, N> step{};
  bool flat = true;
  for (size_t k = 0; k < N; ++k) {
    const Node &operand = *rawNode(node.operands[k]);
    in[k] = operand.elements;
    step[k] = operand.count == 1 ? 0 : 1;
    flat &= operand.count == 1 || operand.count == node.count;
  }
  [&]<size_t... K>(std::index_sequence<K...>) {
    if (node.count == 1) {
      *out = function(*in[K]...);
      return;
    }
    if (flat) {
      for (int64_t i = 0, count = node.count; i < count; ++i)
        out[i] = function(in[K][i * step[K]]...);
      return;
    }
    forEachPoint<N>(node.shape.peek(),
                    {broadcastStrides(rawNode(node.operands[K])->shape, node.shape.rank())...},
                    [&](const auto &at) { *out++ = function(in[K][at[K]]...); });
  }(std::make_index_sequence<N>());
}

void cast(Node &node);
void share(Node &node);
void broadcast(Node &node);
void transpose(Node &node);
void slice(Node &node);
void iota(Node &node);
void assemble(Node &node);
void gather(Node &node);
void scatterAdd(Node &node);
void sum(Node &node);
void prod(Node &node);
void max(Node &node);
void cumsum(Node &node);
void matmul(Node &node);
void cholesky(Node &node);
void solveTriangular(Node &node);
void choleskyInverse(Node &node);

} // namespace ppl::detail::kernels
