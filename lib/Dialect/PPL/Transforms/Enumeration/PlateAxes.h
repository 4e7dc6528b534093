#pragma once

// The proof that the elements of a plate are independent. An enumerated site in a plate is summed
// out with all its elements in the same state at once. That is right if each element of each term
// depends on just that element of the site, so the plate is followed through every primitive.

#include "Elimination/Named.h"
#include "Tensor/Graph/Node.h"

namespace ppl::ir {

/// Element i along an axis of a tensor depends on element i of a plate of enumerated sites.
struct PlateAxis {
  ppl::detail::AxisId plate;
  int64_t axis;
  /// One of those sites.
  ppl::detail::AxisId variable;
};
using PlateAxes = std::vector<PlateAxis>;

/// Those of a node, from those of its operands. If the node mixes the elements of a plate, this
/// calls `reject`. That must throw for a recurrence; for any other node, the result then means
/// nothing.
PlateAxes followPlates(const ppl::detail::Node &node, const std::vector<PlateAxes> &operands,
                       const std::function<void(const PlateAxis &)> &reject);

} // namespace ppl::ir
