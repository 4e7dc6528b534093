#pragma once

// The Primitive::infer of each primitive.

#include "Tensor/Graph/Node.h"

namespace ppl::detail::shapes {

/// The dtype of the last operand, and the shape that all broadcast to.
void elementwise(Node &node);
void comparison(Node &node);
void cast(Node &node);
void broadcast(Node &node);
void reshape(Node &node);
void transpose(Node &node);
void slice(Node &node);
void iota(Node &node);
void assemble(Node &node);
void gather(Node &node);
void scatterAdd(Node &node);
void reduction(Node &node);
void matmul(Node &node);
void cholesky(Node &node);
void solveTriangular(Node &node);
void closedForm(Node &node);

} // namespace ppl::detail::shapes
