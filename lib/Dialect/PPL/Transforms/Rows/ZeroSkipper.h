#pragma once

#include "Dialect/PPL/Transforms/Rows/Evidence.h"

#include <map>

namespace ppl::ir {

/// Skips the zeros of a matrix of data, such as a spline basis or a set of dummies, in its
/// products:
///
///     sum(X[i, k] * b[k])    =>    sum(nonzeros[i, w] * b[positions[i, w]])
///
/// That pays if the rows are very sparse, or if many have their nonzeros in the same places, so
/// that ordering them shares the gather. It takes graphs in the Simplifier's normal form.
class ZeroSkipper : public ppl::detail::GraphRewriter {
public:
  ZeroSkipper(Evidence &evidence, int64_t rows) : evidence_(evidence), rows_(rows) {}

  /// What has been done, in words.
  std::vector<std::string> rewrites;

private:
  /// Both have the shape of the matrix, but for the number of columns.
  struct Packed {
    Tensor nonzeros;
    Tensor positions;
  };

  bool stopsAt(const ppl::detail::Node &node) const override;
  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override;
  std::optional<Packed> pack(const Tensor &matrix, int64_t rowAxis, int64_t axis);

  Evidence &evidence_;
  int64_t rows_;
  std::map<std::pair<const ppl::detail::Node *, int64_t>, std::optional<Packed>> packed_;
};

} // namespace ppl::ir
