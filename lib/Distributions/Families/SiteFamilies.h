#pragma once

// The distributions behind sites that are not random variables of a model.

#include "ppl/Distributions/Distribution.h"

namespace ppl::detail {

/// The distribution of a factor. Its batch shape is that of `logFactor` and its event shape is
/// [0]; its one value has no elements, needs no draw, and scores `logFactor`.
class Unit : public Distribution {
public:
  explicit Unit(const Operand &logFactor);
};

/// The indices of a plate: an event of `subsampleSize` distinct integers below `size`, in random
/// order, which scores zero. If there is no subsample size, or it is not less than the size, they
/// are all the integers in order and need no draw. Without one, point() gives them too.
class Subsample : public Distribution {
public:
  explicit Subsample(const Size &size, const std::optional<Size> &subsampleSize = {});
};

bool isSubsample(const Distribution &distribution);

} // namespace ppl::detail
