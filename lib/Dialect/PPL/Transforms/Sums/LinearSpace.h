#pragma once

#include "Dialect/PPL/Transforms/Sums/Entries.h"

namespace ppl::ir {

/// Takes sums of exponentials in linear space, where they fuse with what feeds them:
///
///     a batch of short chains    =>    the forward recursion, with a carry for each state
///     logCumsumExp(x)            =>    top + log(cumsum(exp(x - top)))
///
/// Those may underflow, so code that uses this needs another to fall back to.
class LinearSpace : public ppl::detail::GraphRewriter {
public:
  /// Whether all that has been rewritten is exact to rounding. Undefined if that is nothing.
  const Tensor &isExact() const { return isExact_; }

private:
  bool stopsAt(const ppl::detail::Node &node) const override;
  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override;

  Simplifier simplify_{{}};
  Entries entries_{simplify_};
  Tensor isExact_;
};

/// A sum, and where it is exact.
struct LinearSum {
  /// What underflows is below 2⁻¹⁰²², so it is negligible beside a total of at least this.
  static constexpr double smallestTotal = 0x1p-800;

  Tensor value, isExact;
};

/// Of an Op::Chain, in ShortChains.cpp. Nothing unless it has many short chains of few states.
std::optional<LinearSum> sumShortChains(const ppl::detail::Node &chain, Simplifier &simplify,
                                        Entries &entries);

} // namespace ppl::ir
