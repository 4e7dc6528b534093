#pragma once

// Functions of a positive definite matrix that are computed from its Cholesky factor.
//
// Their gradients by the matrix have closed forms, which cost a sixth of going back through the
// factorisation. But a user may ask `grad` for the gradient by the factor, so only the compiler can
// take that way. Op::LogDet and Op::InverseForm keep it open: each equals its first operand, and
// has the arguments of its closed form as the others. Either the first is detached or the others
// are, so that the gradient takes one of the two ways.

#include "Tensor/Graph/Node.h"

namespace ppl::detail {

/// log det (L Lᵀ).
Tensor logDetOfFactor(const Tensor &lower);
/// bᵀ (L Lᵀ)⁻¹ b, for each column b.
Tensor inverseForm(const Tensor &lower, const Tensor &columns);

/// An Op::LogDet or Op::InverseForm with its gradient in closed form or, if that would gain
/// nothing, its bare value. Undefined if it has that gradient already.
Tensor takeClosedForm(const Node &node, const std::vector<Tensor> &operands);

} // namespace ppl::detail
