#include "Tensor/Regions/Carries.h"

#include "Tensor/Graph/AxisFlow.h"

#include <algorithm>

namespace ppl::detail {

bool hasIndependentAxis(const Node &recurrence) {
  const Tensor &first = recurrence.operands[Body::firstOperand];
  for (int64_t axis = 0; axis < first.rank(); ++axis) {
    if (isStaticOne(first.size(axis)))
      continue;
    std::vector<TrackedAxes> operands(recurrence.operands.size());
    operands[Body::firstOperand] = {{.tag = 0, .axis = axis}};
    bool mixes = false;
    const TrackedAxes found =
        followAxes(recurrence, operands, [&](const TrackedAxis &) { mixes = true; });
    auto isOfCarry = [&](const TrackedAxis &own) { return own.result < carryCount(recurrence); };
    if (!mixes && std::cmp_equal(std::ranges::count_if(found, isOfCarry), carryCount(recurrence)))
      return true;
  }
  return false;
}

} // namespace ppl::detail
