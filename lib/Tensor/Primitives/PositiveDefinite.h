#pragma once

// Functions of a positive definite matrix that are computed from its Cholesky factor.
//
// Their gradients by the matrix have closed forms, which cost a sixth of going back through the
// factorisation. But a user may ask `grad` for the gradient by the factor, so only the compiler can
// take that way. Op::LogDet and Op::InverseForm keep it open: each equals its first operand, and
// has the arguments of its closed form as the others. Either the first is detached or the others
// are, so that the gradient takes one of the two ways. The attribute tells whether it is the first.

#include "Tensor/Graph/Node.h"

namespace ppl::detail {

/// log det (L Lᵀ).
Tensor logDetOfFactor(const Tensor &lower);
/// bᵀ (L Lᵀ)⁻¹ b, for each column b.
Tensor inverseForm(const Tensor &lower, const Tensor &columns);

/// Whether the factorisations and solves of matrices with this many rows are written out.
inline bool isTiny(const Size &rows) { return rows.peek() != Size::unknown && rows.peek() <= 6; }

} // namespace ppl::detail
