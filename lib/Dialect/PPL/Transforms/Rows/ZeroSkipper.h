#pragma once

#include "Dialect/PPL/Transforms/Rows/RowRewriter.h"

#include <map>

namespace ppl::ir {

/// Skips the zeros of a matrix of data, such as a spline basis or a set of dummies, in its
/// products:
///
///     sum(X[i, k] * b[k])    =>    sum(nonzeros[i, w] * b[positions[i, w]])
///
/// That pays if the rows are very sparse, or if many have their nonzeros in the same places, so
/// that ordering them shares the gather.
class ZeroSkipper : public RowRewriter {
public:
  using RowRewriter::RowRewriter;

private:
  /// Each row's nonzeros and their columns, both shaped as the matrix but with fewer columns.
  struct Packed {
    Tensor nonzeros;
    Tensor positions;
  };

  Tensor rewrite(const ppl::detail::Node &node, const std::vector<Tensor> &operands) override;
  std::optional<Packed> pack(const Tensor &matrix, int64_t rowAxis, int64_t axis);

  std::map<std::pair<const ppl::detail::Node *, int64_t>, std::optional<Packed>> packed_;
};

} // namespace ppl::ir
