#pragma once

// The one analysis of axes: which axis of a result stands for an axis of an operand, element by
// element. It proves the elements of a plate independent, finds the rows of a long sum, and carries
// labels from data to sites. Each primitive gives its part in Primitive::axis.

#include "Tensor/Graph/Node.h"

namespace ppl::detail {

/// Element i along an axis of a tensor depends on element i alone of something that is followed.
struct TrackedAxis {
  /// The caller's number for that thing.
  int32_t tag;
  int64_t axis;
  /// For the caller's messages, such as the site where the axis began.
  int32_t origin = 0;
  /// Of a tuple: the result that has the axis.
  size_t result = 0;
};
using TrackedAxes = std::vector<TrackedAxis>;

/// Is shown an axis whose elements are mixed. If it returns, the axis is no longer followed.
using OnMixing = std::function<void(const TrackedAxis &)>;

/// Those of a node from those of its operands, and of a body's results from those of its
/// parameters.
TrackedAxes followAxes(const Node &node, const std::vector<TrackedAxes> &operands,
                       const OnMixing &onMixing);
std::vector<TrackedAxes> followAxes(const Body &body, const std::vector<TrackedAxes> &parameters,
                                    const OnMixing &onMixing);

/// Primitive::axis, for a node that is no tuple.
std::optional<int64_t> axisAfter(const Node &node, size_t operand, int64_t axis);
/// The reverse: the axis of an operand that becomes this one of the node.
std::optional<int64_t> axisBefore(const Node &node, size_t operand, int64_t axis);

} // namespace ppl::detail
