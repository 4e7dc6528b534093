#pragma once

#include "Dialect/PPL/Transforms/Enumeration/Enumerator.h"
#include "Effects/ControlFlow/Dependents.h"
#include "ppl/Effects/Trace.h"

#include <set>

namespace ppl::detail {

/// The enumerated sites of one run under a ScanRecorder. They are left without values while the
/// model runs, and are then summed out as compile() does it. So the model need not broadcast over
/// states, and a chain stays a loop.
class SummedOut {
public:
  /// The value to give a site that is to be summed out.
  Tensor open(const Message &site);
  /// Ends the run. It drops the recording's checks that depend on a state, which has no one value.
  void close();

  // The rest is for after the run. `terms` has the open sites and those whose terms count, in
  // order.

  /// Whether a tensor depends on a state.
  bool reads(const Tensor &tensor) { return states_.contains(tensor); }

  /// A joint draw of the open sites from their posterior, each with the axes of its steps.
  Data draw(const Trace &terms) const;
  /// See filterTerms(). It has each site whose terms depend on a state, under the name that the
  /// trace has, in the shape of its plates.
  Data pointwise(const Trace &terms) const;

  struct Total {
    /// The logarithm of the sum, under the scales.
    Tensor log = 0.0;
    /// The names of the nodes that are in it.
    std::set<std::string> sites;
  };
  /// It also checks the sites in every state.
  Total total(const Trace &terms) const;

private:
  ir::Statements statementsOf(const Trace &terms, bool scales) const;
  /// The outputs of a query, each for the step of its node.
  Data ask(const Trace &terms, ir::Query query) const;

  Dependents states_;
  std::set<std::string> open_;
};

} // namespace ppl::detail
