#pragma once

#include "Dialect/PPL/Transforms/Rows/RowRewriter.h"

namespace ppl::ir {

/// Adds the effects of nested or few groups in their tables, so that a row has less to gather:
///
///     a[state] + x + b[region]    =>    (a[states] + b[regions])[pair] + x
class EffectJoiner : public RowRewriter {
public:
  using RowRewriter::RowRewriter;

private:
  Tensor rewrite(const ppl::detail::Node &node, const std::vector<Tensor> &operands) override;
};

} // namespace ppl::ir
