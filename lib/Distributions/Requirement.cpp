#include "ppl/Distributions/Requirement.h"

#include "Distributions/Axes.h"
#include "Tensor/Failure.h"
#include "Tensor/Graph/Recording.h"

#include <fmt/format.h>

namespace ppl {

ErrorKind Requirement::kind() const {
  return parameter.empty() ? ErrorKind::BadObservation : ErrorKind::BadParameter;
}

std::string Requirement::statement() const {
  const std::string phrase = constraint ? constraint->phrase() : std::string(expectation);
  if (parameter.empty())
    return fmt::format("{}: the value must be in the support ({})", family, phrase);
  return fmt::format("{}: {} must be {}", family, parameter, phrase);
}

Tensor Requirement::holdsByBatch() const { return detail::allOfLast(holds, innerRank); }

void Requirement::enforce() const {
  if (detail::isAlwaysTrue(holds))
    return;
  if (auto failure = detail::describeFailure(holds, value, eventRank))
    throw Error(kind(), fmt::format("{}, but {}", statement(), *failure));
  detail::Recording *recording = detail::Recording::current();
  // A NaN that an evaluation makes shows by itself.
  if (recording && holds.isAbstract() && (!onlyNan || !detail::dependsOnLatent(holds)))
    recording->undecided.push_back(holds);
  else if (recording)
    recording->repeatAtBind({kind(), statement(), holds, value, eventRank});
}

} // namespace ppl
