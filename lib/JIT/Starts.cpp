#include "JIT/Starts.h"

#include "Distributions/Noise.h"
#include "Effects/ControlFlow/StepNames.h"
#include "Effects/Stack.h"
#include "JIT/Programs/Inspect.h"
#include "Tensor/Failure.h"
#include "Tensor/Graph/Recording.h"
#include "ppl/Distributions/Transform.h"
#include "ppl/Effects/Effects.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace ppl::detail {

namespace {

constexpr int64_t medianDraws = 15;

/// The median along the first axis, whose size is odd.
Tensor median(const Tensor &draws) {
  std::vector<double> all = transpose(reshape(draws, {draws.size(0), -1}), 0, 1).toVector();
  std::vector<double> medians;
  for (auto row = all.begin(); row != all.end(); row += medianDraws) {
    std::nth_element(row, row + medianDraws / 2, row + medianDraws);
    medians.push_back(row[medianDraws / 2]);
  }
  return tensor(medians, draws.shape().last(draws.rank() - 1));
}

/// Gives each site of the layout its value, or else chooses one.
class Starter : public Messenger {
public:
  Starter(const Layout &layout, const Init &init)
      : layout_(layout), init_(init), given_(init.values) {}

  void processSample(Message &site) override {
    if (site.value.defined() || !layout_.contains(site.name))
      return;
    site.value = given_.valueFor(site);
    if (!site.value.defined())
      site.value = choose(site.fn);
    else if (broadcastsTo(site.value.shape(), site.fn.shape()))
      site.value = expand(cast(site.value, DType::Real), site.fn.shape());
    else
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("the start has the shape {}, but the site has {}",
                              site.value.shape().str(), site.fn.shape().str()));
  }

  void processParam(Message &site) override {
    if (layout_.contains(site.name))
      site.value = given_.find(site.name);
  }

private:
  Tensor choose(const Distribution &fn) const {
    const Transform bijection = bijectTo(fn.support());
    Tensor free = init_.from == Start::Uniform ? Tensor() : fromPrior(fn, bijection);
    if (!free.defined())
      free = init_.radius * (2 * noise::uniform(bijection.inverseShape(fn.shape())) - 1);
    return expand(bijection.forward(free), fn.shape());
  }

  /// Undefined if the prior has no sampler, or a draw has fallen on the boundary.
  Tensor fromPrior(const Distribution &fn, const Transform &bijection) const {
    try {
      const bool one = init_.from == Start::Prior;
      Tensor free = bijection.inverse(fn.sample(one ? Shape{} : Shape{medianDraws}));
      if (!all(isFinite(free)).item<bool>())
        return {};
      return one ? free : median(free);
    } catch (const Error &error) {
      if (error.kind() != ErrorKind::Unsupported)
        throw;
      return {};
    }
  }

  const Layout &layout_;
  const Init &init_;
  SiteValues given_;
};

/// Hides the observed sites, and spares them their checks. A start needs none of them, and the
/// value that an enumerated site happens to draw may rule one out.
class Unobserver : public Messenger {
public:
  void processSample(Message &site) override {
    if (site.isObserved)
      site.done = site.stop = true;
  }
};

/// Runs the program, apart from this thread's handlers, params and random state.
Trace traceStart(const Model &program, const CompiledModel &model, const Init &init,
                 uint64_t rngSeed) {
  FreshStack fresh;
  auto scope = with(seed(rngSeed), ParamStore());
  TraceMessenger tracer;
  Starter starter(model.layout(), init);
  auto inner = with(tracer, starter);
  try {
    program(model.data());
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::BadParameter && error.kind() != ErrorKind::BadObservation &&
        error.kind() != ErrorKind::BadIndex && error.kind() != ErrorKind::BadScale)
      throw;
    Error failure(ErrorKind::BadStart,
                  fmt::format("{} is at fault: {}",
                              error.kind() == ErrorKind::BadParameter ? "a parameter" : "a value",
                              error.cause()),
                  error.location());
    throw error.site().empty() ? failure : failure.atSite(error.site());
  }
  return tracer.getTrace();
}

[[noreturn]] void blame(const Message &site, const std::string &cause) {
  throw Error(ErrorKind::BadStart, cause, site.location).atSite(site.name);
}

void requireFiniteTerms(const Trace &trace) {
  for (const Message &site : trace) {
    if (site.type != MessageType::Sample)
      continue;
    const Tensor terms = site.logProb();
    const std::optional<std::string> term = describeFailure(isFinite(terms), terms);
    if (term && site.kind == SiteKind::Factor)
      blame(site, "the factor's value is at fault: " + *term);
    if (term)
      blame(site, fmt::format("the value is at fault: its log density is {} where {}",
                              term->substr(term->rfind(' ') + 1),
                              *describeFailure(isFinite(terms), site.value, site.fn.eventRank())));
  }
}

/// Names the first site whose own terms have a gradient by the latent that is not finite.
std::string findSteepSite(const Trace &trace, const Tensor &latent) {
  for (const Message &site : trace)
    if (site.type == MessageType::Sample &&
        !all(isFinite(grad(site.logProbSum(), {latent})[0])).item<bool>())
      return fmt::format(", by way of the site '{}'", site.name);
  return {};
}

/// Finds the sites that a draw may hold although they have no coordinates.
struct DerivedSites : ir::ModelVisitor {
  Tensor site(const ir::Site &site) override {
    if (site.isEnumerated() ||
        (site.kind == ir::Site::Kind::Deterministic && !site.given.defined())) {
      names.insert(site.name);
      if (site.stepNames)
        names.insert(site.stepNames->begin(), site.stepNames->end());
    }
    return site.result;
  }

  std::set<std::string> names;
};

/// The values of the sites in the layout. Beside those, a start may hold the other sites of a draw.
Data latentValues(const CompiledModel &model, const Data &values) {
  Data latents;
  std::vector<std::string> names;
  for (const Layout::Entry &entry : model.layout())
    if (values.contains(names.emplace_back(entry.name)))
      latents.set(entry.name, values.given(entry.name));
  std::optional<DerivedSites> derived;
  for (const std::string &name : values.keys()) {
    if (model.layout().contains(name))
      continue;
    if (!derived)
      inspect(model.program(), derived.emplace());
    if (!derived->names.contains(name))
      throw Error(ErrorKind::UnknownSite,
                  fmt::format("the start has a value for '{}', which is no latent site of the "
                              "model{}",
                              name, suggestNearest(name, names)));
    if (latents.empty())
      throw Error(ErrorKind::UnknownSite,
                  fmt::format("the start has a value for '{}', which is deterministic or summed "
                              "out, and for no latent site that the sampler moves",
                              name));
  }
  return latents;
}

} // namespace

Data startingValues(const CompiledModel &model, const Init &init, uint64_t seed) {
  const Init latents{init.from, init.radius, latentValues(model, init.values)};
  auto unobserved = [&](const Data &data) {
    auto scope = with(Unobserver());
    model.program()(data);
  };
  return stackSites(traceStart(unobserved, model, latents, seed), [&](const Message &site) {
    return model.layout().contains(plainName(site)) ? site.value : Tensor();
  });
}

void explainNotFinite(const CompiledModel &model, std::span<const double> q) {
  std::vector<double> gradient(q.size());
  const double value = model.logDensity(q, gradient);
  Init at;
  Trace trace;
  try {
    const Data values = model.constrain(q);
    for (const Layout::Entry &entry : model.layout())
      at.values.set(entry.name, variable(values.given(entry.name)));
    trace = traceStart(model.program().run("ppl-enumerate"), model, at, 0);
  } catch (const Error &error) {
    Error failure(ErrorKind::BadStart, error.cause(), error.location());
    throw error.site().empty() ? failure : failure.atSite(error.site());
  }
  if (!std::isfinite(value)) {
    requireFiniteTerms(trace);
    throw Error(ErrorKind::BadStart,
                fmt::format("the log density is {}, although each site's term is finite", value));
  }
  const Data slopes = model.layout().unpack(gradient);
  for (const std::string &name : slopes.keys())
    if (auto failure = describeFailure(isFinite(slopes.given(name)), slopes.given(name)))
      throw Error(ErrorKind::BadStart,
                  fmt::format("the gradient is at fault{}: {}",
                              findSteepSite(trace, at.values.given(name)), *failure),
                  trace.contains(name) ? trace[name].location : Location())
          .atSite(name);
  throw Error(ErrorKind::BadStart, "the gradient is not finite");
}

} // namespace ppl::detail
