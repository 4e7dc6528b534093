#pragma once

#include "Elimination/FactorGraph.h"
#include "ppl/Effects/Trace.h"

#include <set>
#include <unordered_map>

namespace ppl::detail {

/// The enumerated sites of one run inside a Procedure. They are left without values while the model
/// runs, and are then summed out as compile() does it, so the model need not broadcast over states.
class SummedOut {
public:
  /// The value to give a site that is to be summed out.
  Tensor open(const Message &site);
  /// Whether a tensor depends on such a value.
  bool reads(const Tensor &tensor);

  /// After the run. It drops the recording's checks that depend on a state, which has no one value.
  void dropChecks();
  /// After the run, with the open sites and those whose terms count, in order. The trace must
  /// outlive this.
  void sumOver(const Trace &terms);

  /// A joint draw of the open sites from their posterior, under the names that the trace has.
  Data draw() const;
  /// See filterTerms(). It has each site whose terms depend on a state, in the shape of its plates.
  Data pointwise() const;

private:
  /// A tensor whose named axes are plates, with those of a site at their dims.
  Tensor inPlates(const Named &tensor, const Message &site) const;

  /// Holds the tensor too, so that its address is not reused.
  std::unordered_map<const Node *, std::pair<Tensor, bool>> reads_;
  std::set<std::string> open_;
  const Trace *trace_ = nullptr;
  FactorGraph graph_;
};

} // namespace ppl::detail
