#pragma once

// The posterior of the enumerated sites, as outputs in the sites' own shapes.

#include "Dialect/PPL/Transforms/Enumeration/Enumerator.h"
#include "Dialect/PPL/Transforms/Enumeration/Moment.h"

namespace ppl::ir {

/// A site in some of the steps of the scans round it.
struct SiteCopy {
  const Site *site;
  /// Of an enumerated site.
  AxisId variable;
  /// The moment in each enclosing scan, outermost first.
  std::vector<const Moment *> path;
  /// See Unfolding::platesOf().
  std::vector<std::optional<AxisId>> plates;
};

/// Appends the outputs, and the inputs that a draw needs. The copies are in the order of the steps:
/// those of the enumerated sites or, for Query::Pointwise, one for each factor.
void report(Unfolding &all, const std::vector<SiteCopy> &copies, Query query,
            Statements &statements);

} // namespace ppl::ir
