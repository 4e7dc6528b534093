#pragma once

#include "Tensor/Graph/Walks.h"

#include <unordered_set>

namespace ppl::ir {

/// Puts what is about to be differentiated into forms that cost less together with their gradient:
///
///     pow(x, y)     =>    smooth_pow(x, y)
///     x / exp(y)    =>    x * exp(-y)                     if that exponential only divides
///     x[k]          =>    sum(where(k == iota, x, 0))     if each short row of x has a k of its
///     own
///
/// The first two round differently, so they apply only where a gradient passes, and not to what may
/// be a whole number that an index or a count relies on. The last fuses with the loop over the
/// rows, where a gather and its scatter need whole arrays. It takes graphs in the Simplifier's
/// normal form.
class CheapForms : public ppl::detail::GraphRewriter {
public:
  /// Declares a tensor that the gradient is by.
  void addVariable(const Tensor &x) { active_.insert(ppl::detail::rawNode(x)); }
  /// Rewrites a result, after noting what it uses each exponential for.
  Tensor ofResult(const Tensor &root);

private:
  bool stopsAt(const ppl::detail::Node &node) const override;
  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override;
  void noteUses(const std::vector<Tensor> &graph);
  /// Recurses on how deep loops are nested.
  Tensor rebuildLoop(const ppl::detail::Node &node, std::vector<Tensor> operands) const;

  /// Both hold nodes as they were before the rewrite.
  std::unordered_set<const ppl::detail::Node *> active_, usedOtherwise_;
  /// The nodes whose uses are noted.
  std::unordered_set<const ppl::detail::Node *> seen_;
};

} // namespace ppl::ir
