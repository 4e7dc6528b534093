#include "ppl/Effects/Posterior.h"

#include "Distributions/Noise.h"
#include "Effects/Stack.h"
#include "Effects/Trace/ShapeTable.h"
#include "Effects/Trace/TraceFactors.h"
#include "ppl/Effects/Block.h"
#include "ppl/Effects/Enumerate.h"
#include "ppl/Effects/TraceMessenger.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

namespace ppl {

using namespace detail;

namespace {

/// A posterior means nothing if no assignment is possible. One that is abstract comes out as NaN.
void checkPossible(const Tensor &logTotal) {
  if (!logTotal.isAbstract() && !isFinite(logTotal).item<bool>())
    throw Error(ErrorKind::BadObservation,
                fmt::format("the enumerated sites have no posterior, since the log density with "
                            "them summed out is {}; check the observations",
                            logTotal.item()));
}

/// A run under enumeration that nothing outside sees, and that leaves the thread's axes as they
/// are.
Trace enumerateHidden(const std::function<void()> &run, int64_t firstAvailableDim) {
  struct Restorer {
    ~Restorer() {
      saved.nextId = Stack::current().enumDims.nextId;
      Stack::current().enumDims = std::move(saved);
    }
    EnumAllocator saved;
  } restorer{Stack::current().enumDims};
  auto scope = with(block(), enumerate(firstAvailableDim));
  return trace(run).getTrace();
}

/// A shape error shows the sites up to its own, with their plates.
TraceFactors factorsOf(const Trace &trace) {
  try {
    return TraceFactors(trace);
  } catch (Error &error) {
    if (const Message *site = trace.find(error.site()))
      addShapeTable(error, {trace.nodes().data(), site + 1});
    throw;
  }
}

} // namespace

Tensor logMarginal(const Trace &trace) {
  const TraceFactors factors = factorsOf(trace);
  Tensor result = 0.0;
  if (!factors.enumerated().empty()) {
    const FactorGraph::Total total = factors.graph().total();
    result = total.log;
    total.enforceChecks();
  }
  for (const Message *site : factors.others())
    result += site->logProbSum();
  return result;
}

Data marginals(const Trace &trace) {
  const TraceFactors factors = factorsOf(trace);
  AxisIds variables;
  for (const auto &[site, variable] : factors.enumerated())
    variables.push_back(variable);
  Data result;
  if (variables.empty())
    return result;
  const FactorGraph::Posterior posterior = factors.graph().marginals(variables);
  checkPossible(posterior.logTotal);
  for (const auto &[site, variable] : factors.enumerated())
    result.set(site->name, factors.inPlates(*site, posterior.values.at(variable), {variable}));
  return result;
}

InferDiscreteMessenger::InferDiscreteMessenger(InferDiscreteOptions options,
                                               std::source_location location)
    : options_(options), location_(location) {
  static_cast<void>(EnumMessenger(options.firstAvailableDim, location));
  if (options.temperature != 0 && options.temperature != 1)
    throw Error(ErrorKind::BadUsage,
                fmt::format("the temperature is {}, but must be 1, for a draw, or 0, for the most "
                            "probable assignment",
                            options.temperature),
                location);
}

Trace InferDiscreteMessenger::choose(const std::function<void()> &run) const {
  LocationScope scope(location_);
  if (Stack::current().recorder)
    throw Error(ErrorKind::Unsupported,
                "a model under inferDiscrete cannot be compiled; compile the model inside it");
  const Trace enumerated = enumerateHidden(run, options_.firstAvailableDim);
  const TraceFactors factors = factorsOf(enumerated);
  FactorGraph::Posterior states;
  if (!factors.enumerated().empty()) {
    states =
        factors.graph().assign(options_.temperature == 0 ? FactorGraph::Noise() : noise::uniform);
    checkPossible(states.logTotal);
  }

  Trace chosen;
  for (const Message &site : enumerated) {
    if (site.type != MessageType::Sample || site.isObserved)
      continue;
    Message node{.kind = site.kind, .name = site.name, .value = site.value, .infer = site.infer};
    if (site.kind != SiteKind::PlateIndices) {
      Named value = factors.named(site, site.value, site.fn.eventRank());
      for (AxisId axis : AxisIds(value.axes))
        if (!FactorGraph::isPlate(axis))
          value = pick(value, axis, states.values.at(axis));
      node.value = factors.inPlates(site, value);
    }
    chosen.addNode(std::move(node));
  }
  return chosen;
}

} // namespace ppl
