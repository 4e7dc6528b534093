#pragma once

#include "Dialect/PPL/IR/Statements.h"

namespace ppl::ir {

/// The log density of a sample site or a factor, before its scales and masks.
struct SiteDensity {
  Tensor terms;
  /// What the terms take for granted.
  std::vector<Check> checks;
};

/// A free site is scored at its result. A condition on the value that `isSoft` accepts makes only
/// the terms that fail it -inf, as it must where it holds for some states of an enumerated site.
SiteDensity expandSite(const Site &site, const std::function<bool(const Tensor &)> &isSoft = {});

} // namespace ppl::ir
