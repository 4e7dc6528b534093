#pragma once

#include "Tensor/Graph/Interval.h"
#include "Tensor/Graph/Walks.h"

namespace ppl::ir {

/// Keeps the integers of compiled code from wrapping round unnoticed. Beside each that may pass 64
/// bits it computes the same in reals. A cast to reals and a comparison take that where the integer
/// does not fit, as eager tensors would. Any other use needs the integer to fit.
class OverflowGuard : public ppl::detail::GraphRewriter {
public:
  /// Is shown each condition that must hold in all its elements.
  using Observer = std::function<void(const Tensor &fits)>;

  explicit OverflowGuard(Observer observe) : observe_(std::move(observe)) {}

  /// Rebuilds a result, which is a use too.
  Tensor ofResult(const Tensor &root);

private:
  // The eager kernels compute all that depends on data alone.
  bool stopsAt(const ppl::detail::Node &node) const override {
    return !(node.dependence & ppl::detail::OnLatent);
  }
  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override;
  Tensor guardBody(const Tensor &loop, std::vector<Tensor> operands);

  // These take tensors that have been rebuilt.
  /// A bound on the magnitudes of integers, for any data and inputs, if none were to wrap.
  double largest(const Tensor &x);
  bool mayWrap(const Tensor &x) const { return reals_.contains(ppl::detail::rawNode(x)); }
  Tensor inReals(const Tensor &x) const;
  Tensor fits(const Tensor &x) const;

  Observer observe_;
  /// Both hold each tensor too, so that its address is not reused.
  std::unordered_map<const ppl::detail::Node *, std::pair<Tensor, ppl::detail::Interval>> bounds_;
  std::unordered_map<const ppl::detail::Node *, std::pair<Tensor, Tensor>> reals_;
};

} // namespace ppl::ir
