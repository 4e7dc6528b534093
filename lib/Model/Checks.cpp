#include "Model/Checks.h"

#include "Tensor/Failure.h"
#include "Tensor/Graph/Node.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <sstream>

namespace ppl::ir {

using namespace ppl::detail;

/// A check does not say how long the indexed axis is. If only the greatest index fails it, that is
/// taken to be one past the end, unless the statement names another size.
static std::string hintFor(const Check &failed) {
  if (failed.kind != ErrorKind::BadIndex || failed.value.isAbstract())
    return "";
  const Tensor index = valueOf(failed.value), greatest = max(index);
  const auto size = cast(greatest, DType::Int).item<int64_t>();
  const bool isPastTheEnd =
      size > 0 && (failed.statement == indexRequirement(size) ||
                   (failed.statement == indexRequirement(Size::unknown) &&
                    all(valueOf(failed.holds) || index == greatest).item<bool>()));
  return isPastTheEnd ? hintAtCountingFromOne(index, size) : "";
}

void Check::enforce() const {
  if (stepNames) {
    int64_t lead = 0;
    for (int64_t steps = 1; steps < std::ssize(*stepNames) && lead < holds.rank();)
      steps *= holds.size(lead++).peek();
    auto byStep = [&](const Tensor &x) {
      return reshape(x, Shape{stepNames->size()} + x.shape().last(x.rank() - lead));
    };
    auto step = argmin(all(byStep(holds), Axes::last(holds.rank() - lead))).item<int64_t>();
    Check own = *this;
    own.stepNames = nullptr;
    own.site = (*stepNames)[step];
    own.holds = byStep(holds)[step];
    own.value = byStep(value)[step];
    return own.enforce();
  }
  if (auto failure = describeFailure(holds, value, eventRank))
    throw Error(kind, fmt::format("{}, but {}{}", statement, *failure, hintFor(*this)), location)
        .atSite(site);
}

void Assumption::enforce(const Tensor &actual) const {
  if (sameValue(actual, expected))
    return;
  std::ostringstream change;
  if (actual.rank() == 0 && expected.rank() == 0)
    change << "the number " << expected << " out of the data, and this data gives " << actual;
  else
    change << "numbers out of the data, and this data gives others";
  throw Error(ErrorKind::StaleProgram,
              fmt::format("the program was made by taking {}; lower the model again with this data",
                          change.str()),
              location);
}

Tensor conform(const std::string &key, const Tensor &entry, const DataType &type) {
  Deferral evaluate(false);
  Tensor value = valueOf(entry);
  if (type.sizes && !compatible(value.shape(), Shape(*type.sizes)))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("the model needs '{}' to have the shape {}, but it has {}", key,
                            Shape(*type.sizes).str(), value.shape().str()));
  Tensor converted = cast(value, type.dtype);
  if (type.dtype < value.dtype())
    if (auto failure = describeFailure(converted == value, value))
      throw Error(ErrorKind::BadData,
                  fmt::format("the model needs '{}' to hold {}, but {}", key,
                              type.dtype == DType::Int ? "whole numbers" : "booleans, or 0 and 1",
                              *failure));
  return converted;
}

} // namespace ppl::ir
