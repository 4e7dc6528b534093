#pragma once

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Rows/Evidence.h"

namespace ppl::ir {

/// Rewrites the work that is done for each row, before the rows are arranged. It takes graphs in
/// the Simplifier's normal form.
class RowRewriter : public ppl::detail::GraphRewriter {
public:
  /// A description of each rewrite that is made is appended to `steps`.
  RowRewriter(Evidence &evidence, int64_t rows, std::vector<std::string> &steps)
      : evidence_(evidence), rows_(rows), steps_(steps) {}

protected:
  /// Returns the node's replacement, or an undefined tensor to leave the operation as it is.
  virtual Tensor rewrite(const ppl::detail::Node &node, const std::vector<Tensor> &operands) = 0;

  Evidence &evidence_;
  int64_t rows_;
  std::vector<std::string> &steps_;

private:
  bool stopsAt(const ppl::detail::Node &node) const final {
    return !(node.dependence & ppl::detail::OnLatent) ||
           std::ranges::count(node.shape.peek(), rows_) == 0;
  }
  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) final {
    if (operands.empty())
      return tensor;
    const Tensor rewritten = rewrite(*patterns::rawNode(tensor), operands);
    return rewritten.defined() ? rewritten : patterns::withOperands(tensor, std::move(operands));
  }
};

} // namespace ppl::ir
