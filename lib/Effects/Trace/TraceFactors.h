#pragma once

#include "Effects/SiteAxes.h"
#include "ppl/Effects/Trace.h"

namespace ppl::detail {

/// The terms of a trace that was made under enumerate(), which must outlive this. The constructor
/// makes the checks of shapes that logMarginal() describes.
class TraceFactors : public SiteAxes {
public:
  explicit TraceFactors(const Trace &trace);

  /// The sites whose terms depend on no enumerated site. The graph has the terms of the rest.
  const std::vector<const Message *> &others() const { return others_; }
  /// The enumerated sites, in order, and their variables.
  const std::vector<std::pair<const Message *, AxisId>> &enumerated() const { return enumerated_; }

  /// A tensor of a site with names in place of its batch axes, which come before the last
  /// `eventRank`. Batch axes that stand for nothing are dropped.
  Named named(const Message &site, const Tensor &tensor, int64_t eventRank = 0) const;
  /// The reverse, for a tensor whose only named axes are the site's plates and, to be put after
  /// them, `trailing`.
  Tensor inPlates(const Message &site, const Named &tensor, const AxisIds &trailing = {}) const;

private:
  void add(const Message &site);
  void checkShape(const Message &site, const Shape &shape) const;
  /// The plate or the variable along a batch axis of this size, if there is one.
  std::optional<AxisId> axisAt(const Message &site, int64_t dim, const Size &size) const;

  std::vector<const Message *> others_;
  std::vector<std::pair<const Message *, AxisId>> enumerated_;
};

} // namespace ppl::detail
