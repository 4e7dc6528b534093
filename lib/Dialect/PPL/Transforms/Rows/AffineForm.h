#pragma once

#include "Dialect/PPL/Transforms/Rows/RowFunction.h"

namespace ppl::ir {

/// A scalar of one row as
///
///     rowFactor * outer * (intercept + sum of dot(data, coefficient))
///
/// where the first and each `data` hold no latent, and the others depend on the row only through
/// its indices. Factors stay outside for as long as they can, so that large parts still cancel
/// before they are rounded.
struct AffineForm {
  /// The two vectors of a dot product, which have the same length.
  struct Product {
    Tensor data;
    Tensor coefficient;
  };

  /// The affine form of x, which is a tensor of `function`, or nothing if x has no such form.
  static std::optional<AffineForm> of(const Tensor &x, const RowFunction &function);

  Tensor rowFactor = 1.0;
  Tensor outer = 1.0;
  Tensor intercept = 0.0;
  std::vector<Product> products;
  /// The indices on which the coefficients and the outer factor depend.
  RowFunction::Columns keys = 0;
};

} // namespace ppl::ir
