#pragma once

#include "Elimination/FactorGraph.h"
#include "ppl/Effects/Message.h"

namespace ppl::detail {

/// The axis of the site's own values. A condition further out may have observed the site after all.
std::optional<int64_t> ownDim(const Message &site);
/// The site's vectorised plate at a batch axis, or null.
const CondIndepStackFrame *frameAt(const Message &site, int64_t dim);

/// Names the batch axes of sites that ran under enumerate(), as plates and variables of a graph.
class SiteAxes {
public:
  const FactorGraph &graph() const { return graph_; }
  AxisIds plates(const Message &site) const;
  /// That of the site's own values, if it is enumerated.
  std::optional<AxisId> variable(const Message &site) const;

protected:
  /// Adds the site's plates and its own variable, unless an earlier site has brought them.
  void addAxes(const Message &site);

  AxisId plate(const CondIndepStackFrame &frame) const { return plates_.at(frame.name); }
  /// The variable in scope at the site that lies along a batch axis, and has this many states.
  std::optional<AxisId> variableAt(const Message &site, int64_t dim, const Size &states) const;
  /// For an axis of the site's log probability that stands for nothing.
  static Error strayDim(const Shape &shape, int64_t dim);
  /// The site's log probability, unscaled. If it takes all the values of its support, they sum to 1
  /// even under a false mask, whatever its parameters.
  Tensor summedTerm(const Message &site) const;

  FactorGraph graph_;

private:
  std::map<std::string, AxisId> plates_;
  /// By the numbers of EnumeratedDims::ids.
  std::map<int64_t, AxisId> variables_;
};

} // namespace ppl::detail
