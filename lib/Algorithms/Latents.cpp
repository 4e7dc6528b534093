#include "Algorithms/Latents.h"

#include "Algorithms/Particle.h"
#include "Distributions/Axes.h"
#include "Distributions/Noise.h"
#include "Effects/ControlFlow/StepNames.h"
#include "Effects/Site.h"
#include "JIT/Survey/Survey.h"
#include "Tensor/Failure.h"
#include "Tensor/Graph/Recording.h"
#include "ppl/Distributions/Distributions.h"
#include "ppl/Effects/Effects.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace ppl::detail {

namespace {

class LatentMessenger : public StepBlindMessenger {
public:
  using Visitor = std::function<void(Message &)>;
  LatentMessenger(const Visitor &choose, const Visitor &review)
      : choose_(choose), review_(review) {}

  void processSample(Message &site) override {
    if (siteIsSubsample(site))
      return;
    if (isLatent(site) && !site.infer.enumerate) {
      site.value = {};
      site.done = false;
      site.infer = {};
      choose_(site);
      return;
    }
    if (!site.value.defined())
      site.value = site.fn.hasEnumerateSupport() ? select(site.fn.enumerateSupport(), 0, 0)
                                                 : site.fn.sample({}, site.mask);
    site.done = site.stop = true;
  }

  void postprocessSample(Message &site) override {
    if (review_)
      review_(site);
  }

private:
  const Visitor &choose_, &review_;
};

/// The median of an odd number of draws, along the first axis. NaN counts as the greatest.
Tensor medianOf(const Tensor &draws) {
  return sort(where(isNan(draws), infinity, draws), 0)[draws.size(0).peek() / 2];
}

Tensor drawStart(const Message &site, const Transform &bijection, const Init &init) {
  const Tensor uniform =
      init.radius * (2.0 * noise::uniform(bijection.inverseShape(site.fn.shape())) - 1.0);
  if (init.from == Start::Uniform)
    return uniform;
  try {
    const int64_t count = init.from == Start::Median ? 15 : 1;
    const Tensor middle = medianOf(bijection.inverse(site.fn.sample({count}, site.mask)));
    return where(isFinite(middle), middle, uniform);
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::Unsupported)
      throw;
    return uniform;
  }
}

/// A value that the user has given, in the site's whole shape.
Tensor inShape(const Tensor &value, const Shape &shape) {
  if (!broadcastsTo(value.shape(), shape))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("the initial value has shape {}, but the site has shape {}",
                            value.shape().str(), shape.str()));
  return expand(value, shape);
}

/// The value for a site, under its own name or, with an axis for each scan, under its plain one.
Tensor givenValue(const Message &site, const Data &values, std::set<std::string> &used) {
  for (const std::string &name : {tracedName(site), site.name})
    if (values.contains(name)) {
      used.insert(name);
      const Tensor value = values.given(name);
      return name == tracedName(site) ? value : index(value, site.steps);
    }
  return {};
}

/// Gives each latent site its first value. Its numbers are read only after the run, when the steps
/// of a scan have some.
class StartFinder {
public:
  explicit StartFinder(const Init &init) : init_(init) {}

  void choose(Message &site) {
    if (site.fn.support().isDiscrete())
      throw Error(ErrorKind::DiscreteLatent,
                  "an automatic guide has no place for a discrete site; observe it, mark it for "
                  "enumeration, or write a guide");
    Visit visit{.scans = ScanRecorder::current()->path()};
    Shape batch = site.fn.batchShape();
    std::vector<int64_t> subsampled;
    for (const CondIndepStackFrame &plate : site.condIndepStack) {
      visit.isSubsampled |= subsamples(plate);
      if (plate.dim && subsamples(plate)) {
        batch = batch.with(*plate.dim, plate.fullSize);
        subsampled.push_back(batch.rank() + *plate.dim);
      }
    }

    const Constraint support = site.fn.support();
    const Transform bijection = bijectTo(support);
    const Shape whole = batch + site.fn.eventShape(), coordinates = bijection.inverseShape(whole);
    Tensor start;
    if (const Tensor given = givenValue(site, init_.values, used_); given.defined()) {
      start = bijection.inverse(inShape(given, whole));
      visit.isValid = all(support.check(inShape(given, whole))) & all(isFinite(start));
    } else {
      // The elements that this run does not reach start where the others do, on average.
      start = expand(mean(drawStart(site, bijection, init_), subsampled, {.keepDims = true}),
                     coordinates);
    }
    if (visit.isValid.defined() && !visit.isValid.isAbstract())
      checkStart(site, visit.isValid);
    site.value = bijection.forward(subsample(start, coordinates.rank() - batch.rank()));
    site.done = site.stop = true;

    Message node = site;
    node.name = tracedName(site);
    node.value = start;
    visits_[node.name] = std::move(visit);
    const LoopedSitesShown shown;
    starts_.addNode(std::move(node));
  }

  std::vector<Latent> latents() const {
    const Data starts = stackSites(starts_, [](const Message &node) { return node.value; });
    const Data areGiven = stackSites(starts_, [&](const Message &node) {
      return withRank(visits_.at(node.name).isValid.defined(), node.value.rank());
    });
    std::vector<Latent> latents;
    std::unordered_map<std::string, size_t> positions;
    for (const Message &node : starts_) {
      const Visit &visit = visits_.at(node.name);
      if (visit.isValid.defined())
        checkStart(node, numbersOf(overSteps(node, visit.isValid)));
      const std::string name = plainName(node);
      if (positions.try_emplace(name, latents.size()).second)
        latents.push_back({.name = name,
                           .location = node.location,
                           .start = numbersOf(starts.given(name)),
                           .scans = visit.scans,
                           .isGiven = numbersOf(areGiven.given(name))});
      Latent &latent = latents[positions[name]];
      latent.isSubsampled |= visit.isSubsampled;
      latent.isMasked |=
          node.mask.defined() && !all(numbersOf(overSteps(node, node.mask))).item<bool>();
    }
    for (const std::string &name : init_.values.keys())
      if (!used_.contains(name))
        throw Error(ErrorKind::UnknownSite,
                    fmt::format("there is an initial value for '{}', which is no latent site of "
                                "the guide{}",
                                name, suggestNearest(name, starts.keys())));
    return latents;
  }

private:
  struct Visit {
    std::vector<size_t> scans;
    bool isSubsampled = false;
    /// Undefined unless the user has given the start.
    Tensor isValid = {};
  };

  static void checkStart(const Message &site, const Tensor &isValid) {
    if (!all(isValid).item<bool>())
      throw Error(ErrorKind::BadStart,
                  fmt::format("the initial value must be {}, and off the boundary of that set",
                              site.fn.support().phrase()));
  }

  const Init &init_;
  /// Each node has the coordinates as its value.
  Trace starts_;
  std::unordered_map<std::string, Visit> visits_;
  std::set<std::string> used_;
};

} // namespace

void runLatents(const Model &model, const Data &data, const std::function<void(Message &)> &choose,
                const std::function<void(Message &)> &review) {
  auto scope = with(LatentMessenger(choose, review));
  model(data);
}

ScanMode runIsolated(const ParamStore &store, uint64_t rngSeed, const std::function<void()> &run,
                     ScanMode first) {
  const Recording::Pause pause;
  auto isolated = [&](ScanRecorder &) {
    auto scope = with(ParamStore(store), seed(rngSeed));
    run();
  };
  return keepingScans(isolated, first);
}

Trace sitesOf(const Model &guide, const Data &data, const ParamStore &store, uint64_t seed,
              bool wholePlates) {
  Trace sites;
  runIsolated(store, seed, [&] {
    Stack::current().wholePlates = wholePlates;
    sites = showLoopedSites(trace(guide).getTrace(data));
  });
  return sites;
}

Latents findLatents(const Model &model, const Data &data, const Init &init, uint64_t seed) {
  if (!(init.radius >= 0 && std::isfinite(init.radius)))
    throw Error(ErrorKind::BadUsage,
                fmt::format("the radius is {}, but must be finite and not negative", init.radius));
  Latents latents;
  latents.scans = runIsolated(ParamStore::current(), seed, [&] {
    StartFinder finder(init);
    runLatents(model, data, [&](Message &site) { finder.choose(site); });
    latents.sites = finder.latents();
  });
  return latents;
}

} // namespace ppl::detail
