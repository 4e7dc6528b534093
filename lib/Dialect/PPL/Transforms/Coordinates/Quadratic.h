#pragma once

#include "Dialect/PPL/Transforms/Coordinates/Block.h"

namespace ppl::ir {

/// Some terms of a model as `slopeᵀ x - xᵀ H x / 2` in the packed latents x of a block, and as
/// functions of the other latents. That is exact for normal terms whose residuals are affine in x.
/// Any other term is taken to be the normal one of its standard form, linearised at a reference.
class Quadratic {
public:
  /// An undefined reference is zero.
  Quadratic(const Joint &joint, const Block &block, const std::vector<size_t> &terms,
            const Tensor &reference = {});

  Tensor slope() const;
  /// For an H that is diagonal.
  Tensor diagonal() const { return times(ones_); }
  /// For a block of groups, the [groups, width, width] on the diagonal of H.
  Tensor blocks() const;
  /// For a band, element i of band k is H[i, i - k], or 0 if there is none.
  std::vector<Tensor> bands() const;

private:
  /// The term `-precision * sum(weight * residual²) / 2`. The scalar stands outside so that what is
  /// left of H is often data, and so is computed once.
  struct Squares {
    Tensor residual, weight, mask, precision;
  };

  Tensor times(const Tensor &direction) const;
  /// The sum over the terms of `precision * Jᵀ weight * of(term)`, at the reference.
  Tensor pulledBack(const std::function<Tensor(const Squares &)> &of) const;

  const Joint &joint_;
  const Block &block_;
  std::vector<Tensor> values_;
  Tensor reference_, ones_;
  std::vector<Squares> terms_;
};

} // namespace ppl::ir
