#include "ppl/Effects/Scan.h"

#include "Distributions/Axes.h"
#include "Effects/ControlFlow/MarkovScopes.h"
#include "Effects/ControlFlow/ScanRecorder.h"
#include "Effects/ControlFlow/StepNames.h"
#include "Tensor/Graph/Node.h"
#include "Tensor/Limits.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl::detail {

namespace {

const char *nounOf(DType dtype) {
  return dtype == DType::Real ? "real" : dtype == DType::Int ? "integer" : "boolean";
}

/// The first carry's shape, widened along the axes of enumeration by the next one's.
Shape carryShape(const Tensor &next, const Tensor &init) {
  const Stack &stack = Stack::current();
  const std::optional<Shape> both =
      stack.markovScopes ? tryBroadcast(init.shape(), next.shape()) : std::nullopt;
  if (!both)
    return init.shape();
  const int64_t plateRank = std::min(both->rank(), -1 - stack.enumDims.firstAvailableDim);
  return both->dropLast(plateRank) + withRank(init, plateRank).shape().last(plateRank);
}

/// The next carry in the shape and dtype of the first.
Tensor conform(const Tensor &next, const Tensor &init) {
  if (next.dtype() > init.dtype())
    throw Error(ErrorKind::BadUsage,
                fmt::format("the carry of scan starts {}, but the body returns it {}; start from a "
                            "value of that type, such as {}",
                            nounOf(init.dtype()), nounOf(next.dtype()),
                            next.dtype() == DType::Real ? "0.0" : "0"));
  const Shape shape = carryShape(next, init);
  if (!broadcastsTo(next.shape(), shape))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("the carry of scan starts with shape {}, but the body returns it with "
                            "shape {}; expand() the first carry to that",
                            init.shape().str(), next.shape().str()));
  return expand(cast(next, init.dtype()), shape);
}

void checkCount(size_t count, size_t expected, const char *what) {
  if (count != expected)
    throw Error(ErrorKind::BadUsage,
                fmt::format("the body of scan returns {} tensors as its {}, but must return {}",
                            count, what, expected));
}

/// Keeps the enumerated sites that the last carry may depend on in the scope round the scan.
void keepInScope(MarkovScopes &scopes, DimIds ids) {
  if (scopes.inChain())
    scopes.add(std::move(ids));
  else
    Stack::current().enumDims.ids.merge(ids);
}

ScanStep loop(int64_t length, const std::vector<Tensor> &init, const ScanBody &body,
              const MarkovChain &chain) {
  const std::shared_ptr<MarkovScopes> scopes = Stack::current().markovScopes;
  ScanStep result{init, {}};
  std::vector<std::vector<Tensor>> columns;
  DimIds carried;
  {
    OpenSteps steps(scopes, chain);
    for (int64_t t = 0; t < length; ++t) {
      steps.advance();
      ScanStep next = body(result.carry, t);
      if (t == 0)
        columns.resize(next.outputs.size());
      checkCount(next.outputs.size(), columns.size(), "output");
      for (size_t i = 0; i < columns.size(); ++i)
        columns[i].push_back(std::move(next.outputs[i]));
      result.carry = std::move(next.carry);
    }
    steps.advance();
    if (scopes)
      carried = scopes->visible();
  }
  if (scopes)
    keepInScope(*scopes, std::move(carried));
  for (std::vector<Tensor> &column : columns)
    result.outputs.push_back(scopes ? broadcastAndStack(std::move(column)) : stack(column));
  return result;
}

} // namespace

ScanStep scan(const Size &length, const std::vector<Tensor> &init, const ScanBody &body,
              ScanOptions options, std::source_location location) {
  LocationScope scope(location);
  if (length.peek() != Size::unknown && length.peek() < 1)
    throw Error(ErrorKind::BadUsage,
                fmt::format("scan has length {}, but needs at least one step", length.peek()));
  auto isStep = [](const Messenger *other) { return typeid(*other) == typeid(StepMessenger); };
  limits::scans.enforce(std::ranges::count_if(Stack::current().messengers, isStep) + 1);
  const MarkovChain chain({.history = options.history}, location);
  const ScanBody step = [&](const std::vector<Tensor> &carry, const Tensor &t) {
    auto stepScope = with(StepMessenger(length, t));
    ScanStep next = body(carry, t);
    checkCount(next.carry.size(), init.size(), "carry");
    for (size_t i = 0; i < init.size(); ++i)
      next.carry[i] = conform(next.carry[i], init[i]);
    return next;
  };
  if (ModelRecorder *recorder = Stack::current().recorder)
    return recorder->scan(length, init, step);
  auto unroll = [&](const ScanBody &each) { return loop(length, init, each, chain); };
  if (ScanRecorder *recorder = ScanRecorder::current())
    return recorder->scan(length, init, step, unroll);
  return unroll(step);
}

} // namespace ppl::detail
