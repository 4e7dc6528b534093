// The four families of automatic guides.

#include "Algorithms/AutoFamily.h"

#include "Algorithms/Particle.h"
#include "Algorithms/Quiet.h"
#include "Algorithms/RunRows.h"
#include "Distributions/Axes.h"
#include "Distributions/Noise.h"
#include "Distributions/Supports/Constraints.h"
#include "Effects/ControlFlow/StepNames.h"
#include "Effects/Site.h"
#include "Inference/Options.h"
#include "JIT/Survey/Survey.h"
#include "Tensor/Random/Streams.h"
#include "ppl/Distributions/Distributions.h"
#include "ppl/Effects/Primitives.h"
#include "ppl/Effects/TraceMessenger.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <set>
#include <utility>

namespace ppl {

using namespace detail;

namespace {

/// The number of axes of a site's coordinates that belong to no plate.
int64_t innerRank(const Message &site) {
  return bijectTo(site.fn.support()).inverseShape(site.fn.shape()).rank() -
         site.fn.batchShape().rank();
}

/// The part of a site's whole coordinates that its plates have chosen.
Tensor chosen(const Message &site, const Data &coordinates) {
  if (!coordinates.contains(site.name))
    throw Error(ErrorKind::UnknownSite,
                "the model did not reach the site when the guide was made; an automatic guide "
                "needs the same latent sites in every run");
  const Tensor &all = coordinates.given(site.name);
  const Shape lengths = scanLengths(site);
  if (all.rank() < lengths.rank() ||
      !std::ranges::equal(lengths.peek(), all.shape().first(lengths.rank()).peek(),
                          std::less_equal()))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("the guide has coordinates of shape {}, but the site has the steps {}; "
                            "make a guide and params for this data",
                            all.shape().str(), lengths.str()));
  const Tensor part = subsample(atSteps(site, all), innerRank(site));
  const Shape shape = bijectTo(site.fn.support()).inverseShape(site.fn.shape());
  if (!broadcastsTo(part.shape(), shape))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("the guide has coordinates of shape {}, but the site needs {}; make a "
                            "guide and params for this data",
                            part.shape().str(), shape.str()));
  return expand(part, shape);
}

/// The site at these coordinates, which scores `logDensity` at them.
Distribution pointAt(const Message &site, const Tensor &coordinates, const Tensor &logDensity) {
  return Delta(bijectTo(site.fn.support()).forward(coordinates),
               {.eventDim = site.fn.eventRank(), .logDensity = logDensity});
}

Tensor logJacobian(const Message &site, const Tensor &coordinates) {
  const Tensor terms = bijectTo(site.fn.support()).logDetJacobian(coordinates);
  return sumOfLast(terms, terms.rank() - site.fn.batchShape().rank());
}

/// Gives the latent sites their values at some coordinates, and leaves their distributions.
class PlaceLatents : public StepBlindMessenger {
public:
  explicit PlaceLatents(const Data &coordinates) : coordinates_(coordinates) {}

  void processSample(Message &site) override {
    if (isLatent(site) && !site.infer.enumerate) {
      site.value = bijectTo(site.fn.support()).forward(chosen(site, coordinates_));
    } else if (isLatent(site) && !site.steps.empty() && site.fn.hasEnumerateSupport()) {
      // Any state will do, and draws from the prior would have to be made one after another.
      const Tensor states = site.fn.family().supportValues();
      const Tensor choices = noise::uniform(site.fn.batchShape()) * Tensor(states.size(0));
      site.value = states[floor(choices)];
      site.maskBy(false);
    }
  }

private:
  const Data &coordinates_;
};

class PointFamily final : public AutoFamily {
public:
  using AutoFamily::AutoFamily;

  void run(const Data &data) const override {
    Data loc;
    for (const Latent &latent : latents())
      loc.set(latent.name, param(nameOf(latent.name + ".loc"), latent.start));
    runWith(data, {},
            [&](const Message &site, auto) { return pointAt(site, chosen(site, loc), 0.0); });
  }

  Marginals marginals(const ParamStore &store) const override {
    Marginals result;
    for (const Latent &latent : latents()) {
      result.loc.set(latent.name, store[nameOf(latent.name + ".loc")]);
      result.scale.set(latent.name, 0.0);
    }
    return result;
  }
};

class DiagonalFamily final : public AutoFamily {
public:
  DiagonalFamily(const Model &model, const Data &data, const AutoGuideOptions &options)
      : AutoFamily(model, data, options) {
    findFollowers(/*locations=*/true);
  }

  void run(const Data &data) const override {
    Data loc, scale;
    for (const Latent &latent : latents()) {
      loc.set(latent.name, param(nameOf(latent.name + ".loc"), latent.start));
      scale.set(latent.name, scaleParam(nameOf(latent.name + ".scale"), latent.start.shape()));
    }
    runWith(data, {loc, scale}, [&](const Message &site, auto move) -> Distribution {
      const Tensor centre = chosen(site, loc), spread = chosen(site, scale);
      const Distribution normal = Normal(move ? centre + move->shift : centre,
                                         move ? spread * exp(move->logStretch) : spread)
                                      .toEvent(innerRank(site));
      if (isUnconstrained(site.fn.support()))
        return normal;
      // Scoring the value would invert the bijection, which fails where that has rounded.
      const Tensor draw = normal.rsample();
      return pointAt(site, draw, normal.logProb(draw) - logJacobian(site, draw));
    });
  }

  Marginals marginals(const ParamStore &store) const override {
    Marginals result;
    for (const Latent &latent : latents()) {
      result.loc.set(latent.name, store[nameOf(latent.name + ".loc")]);
      result.scale.set(latent.name, store[nameOf(latent.name + ".scale")]);
    }
    return result;
  }
};

/// The number of sites at the front of a list that come together at a depth: those of one scan
/// there, or else one.
size_t countTogether(std::span<const Latent> sites, size_t depth) {
  const Latent &first = sites.front();
  auto isApart = [&](const Latent &other) {
    return other.scans.size() == depth || first.scans.size() == depth ||
           other.scans[depth] != first.scans[depth] ||
           differ(other.start.size(depth), first.start.size(depth));
  };
  return std::find_if(sites.begin() + 1, sites.end(), isApart) - sites.begin();
}

/// The starts of some sites in the same `depth` scans, in a row after the axes of those. They come
/// in the order in which a run reaches them.
Tensor joinStarts(std::span<const Latent> sites, size_t depth) {
  const Shape row = sites.front().start.shape().first(depth) + Shape{-1};
  std::vector<Tensor> parts;
  for (size_t count = 0; !sites.empty(); sites = sites.subspan(count)) {
    count = countTogether(sites, depth);
    const bool isInner = sites.front().scans.size() > depth;
    parts.push_back(
        reshape(isInner ? joinStarts(sites.first(count), depth + 1) : sites.front().start, row));
  }
  return cat(parts, -1);
}

/// The reverse, for any such row.
void splitRow(const Tensor &row, std::span<const Latent> sites, size_t depth, Data &parts) {
  int64_t offset = 0;
  for (size_t count = 0; !sites.empty(); sites = sites.subspan(count)) {
    count = countTogether(sites, depth);
    int64_t end = offset;
    for (const Latent &site : sites.first(count))
      end += peekCount(site.start.shape().last(site.start.rank() - depth));
    const Tensor part = slice(row, -1, std::exchange(offset, end), end);
    const Shape &shape = sites.front().start.shape();
    if (sites.front().scans.size() > depth)
      splitRow(reshape(part, shape.first(depth + 1) + Shape{-1}), sites.first(count), depth + 1,
               parts);
    else
      parts.set(sites.front().name, reshape(part, shape));
  }
}

/// One normal over the coordinates of all sites in a row.
class JointFamily : public AutoFamily {
public:
  JointFamily(const Model &model, const Data &data, const AutoGuideOptions &options)
      : AutoFamily(model, data, options) {
    for (const Latent &latent : latents())
      if (latent.isSubsampled || latent.isMasked)
        throw Error(ErrorKind::Unsupported,
                    "a joint guide needs all of every latent site, but this one is subsampled or "
                    "masked; use AutoNormal")
            .atSite(latent.name, latent.location);
    if (!latents().empty())
      start_ = joinStarts(latents(), 0);
    if (latents().empty() || dimension() == 0)
      throw Error(ErrorKind::BadUsage, "the model has no latent site for a joint guide");
    // Its correlations let a site follow a location as it is.
    findFollowers(/*locations=*/false);
  }

  void run(const Data &data) const final {
    const Tensor loc = param(nameOf("loc"), start_);
    const Tensor scale = scaleParam(nameOf("scale"), start_.shape());
    const Data coordinates = split(loc + scale * drawStandardised());
    factor(nameOf("volume"), -sum(log(scale)));
    const Marginals own{split(loc), split(scale)};
    runWith(data, own, [&](const Message &site, auto move) {
      Tensor draw = chosen(site, coordinates), logVolume = 0.0;
      if (move) {
        const Tensor centre = chosen(site, own.loc);
        draw = centre + move->shift + (draw - centre) * exp(move->logStretch);
        logVolume = sumOfLast(move->logStretch, innerRank(site));
      }
      return pointAt(site, draw, -logJacobian(site, draw) - logVolume);
    });
  }

  Marginals marginals(const ParamStore &store) const final {
    const Tensor spread = sqrt(1.0 + sum(square(loadings(store)), -1));
    return {split(store[nameOf("loc")]), split(store[nameOf("scale")] * spread)};
  }

protected:
  int64_t dimension() const { return start_.size(0); }
  Tensor auxiliary(const Distribution &fn, const std::string &part = "noise") const {
    return sample(nameOf(part), fn, {.infer = {.isAuxiliary = true}});
  }

private:
  /// The coordinates less their means, and in units of their scales.
  virtual Tensor drawStandardised() const = 0;
  /// The squares along a row sum to what the variance of that has beyond 1.
  virtual Tensor loadings(const ParamStore &store) const = 0;

  Data split(const Tensor &row) const {
    if (!compatible(row.shape(), start_.shape()))
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("the guide's params have shape {}, but the model has {} coordinates; "
                              "start from an empty store",
                              row.shape().str(), dimension()));
    Data parts;
    splitRow(row, latents(), 0, parts);
    return parts;
  }

  Tensor start_;
};

class DenseFamily final : public JointFamily {
public:
  using JointFamily::JointFamily;

private:
  // A shear keeps volumes, so the draw has the density of its noise.
  Tensor drawStandardised() const override {
    const Tensor shear = param(nameOf("shear"), [&] { return zeros({dimension(), dimension()}); });
    const Tensor noise = auxiliary(Normal(zeros(dimension()), 1).toEvent());
    return noise + matmul(tril(shear, -1), noise);
  }
  Tensor loadings(const ParamStore &store) const override {
    return tril(store[nameOf("shear")], -1);
  }
};

class LowRankFamily final : public JointFamily {
public:
  LowRankFamily(const Model &model, const Data &data, const AutoGuideOptions &options)
      : JointFamily(model, data, options),
        rank_(options.rank.value_or(std::llround(std::sqrt(dimension())))) {
    requireOption(rank_ >= 1, "rank", rank_, "at least 1");
  }

private:
  Tensor drawStandardised() const override {
    const Tensor factor = param(nameOf("factor"), [&] { return zeros({dimension(), rank_}); });
    // The density of the sum is that of its two parts over that of the shared part given the sum,
    // whose precision is I + factor' factor.
    const Tensor own = auxiliary(Normal(zeros(dimension()), 1).toEvent());
    const Tensor shared = auxiliary(Normal(zeros(rank_), 1).toEvent(), "shared");
    // Beside a long column, that product would lose the short ones to rounding. So the columns are
    // first brought near to right angles by a rough root of it, which cancels from the density.
    constexpr double rounding = 1e-13;
    const Tensor fixed = detach(factor), ridge = 1 + rounding * sum(square(fixed));
    const Tensor rough = cholesky(ridge * eye(rank_) + matmul(transpose(fixed), fixed));
    const Tensor upper = solveTriangular(rough, eye(rank_));
    const Tensor lower = solveTriangular(rough, transpose(factor));
    const Tensor root = cholesky(matmul(upper, transpose(upper)) + matmul(lower, transpose(lower)));
    const Tensor gap = matmul(upper, shared) - matmul(lower, own);
    ppl::factor(nameOf("overlap"), (sum(gap * choleskySolve(root, gap)) +
                                    static_cast<double>(rank_) * std::log(2 * std::numbers::pi)) /
                                           2 -
                                       sum(log(diagonal(root) * diagonal(rough))));
    return own + matmul(factor, shared);
  }
  Tensor loadings(const ParamStore &store) const override { return store[nameOf("factor")]; }

  int64_t rank_;
};

} // namespace

AutoFamily::AutoFamily(const Model &model, const Data &data, const AutoGuideOptions &options)
    : model_(model), data_(data), options_(options),
      latents_(findLatents(model, data, options.init, seedFor(Purpose::GuideStart, options.seed))) {
  requireOption(options.initScale > 0 && std::isfinite(options.initScale), "initScale",
                options.initScale, "positive and finite");
  avoidOverflow();
}

/// Whether the model's density is invalid or vast within the reach of the guide's first draws, once
/// their coordinates are multiplied by `shrinkage`.
bool AutoFamily::overflowsAtStart(double shrinkage) const {
  constexpr double vast = 1e50;
  const Quiet quiet;
  for (double deviations : {-4, 4}) {
    Data coordinates;
    for (const Latent &latent : latents())
      coordinates.set(latent.name, where(latent.isGiven, 1, shrinkage) * latent.start +
                                       deviations * shrinkage * options_.initScale);
    double density = NAN;
    auto score = [&] {
      try {
        auto scope = with(trace(), PlaceLatents(coordinates));
        model_(data_);
        density = numbersOf(scope->trace().logProbSum()).item();
      } catch (const Error &) {
        density = NAN;
      }
    };
    runIsolated(ParamStore::current(), options_.seed, score, latents_.scans);
    if (!(std::abs(density) < vast))
      return true;
  }
  return false;
}

// A coefficient near 1 is wild for a covariate in the thousands, if their product is exponentiated.
// A fault that no narrower start avoids is left for svi() to explain.
void AutoFamily::avoidOverflow() {
  for (double shrinkage : {1.0, 1e-2, 1e-4, 1e-6, 1e-9, 1e-12})
    if (!overflowsAtStart(shrinkage)) {
      for (Latent &latent : latents_.sites)
        latent.start = where(latent.isGiven, 1, shrinkage) * latent.start;
      options_.initScale *= shrinkage;
      return;
    }
}

Data AutoFamily::visit(const ParamStore &store, const Data &coordinates,
                       const std::function<Tensor(const Message &)> &function) const {
  Data values;
  auto run = [&] {
    Trace sites;
    runLatents(model_, data_, [&](Message &site) {
      sites.addNode({.name = tracedName(site), .value = function(site), .steps = site.steps});
      site.fn = pointAt(site, chosen(site, coordinates), 0.0);
    });
    const Data stacked =
        stackSites(showLoopedSites(sites), [](const Message &site) { return site.value; });
    for (const std::string &name : stacked.keys())
      values.set(name, numbersOf(stacked.given(name)));
  };
  runIsolated(store, options_.seed, run, latents_.scans);
  return values;
}

Tensor AutoFamily::scaleParam(const std::string &name, const Shape &shape) const {
  return param(name, [&] { return expand(options_.initScale, shape); }, {.constraint = positive});
}

void AutoFamily::findFollowers(bool locations) {
  if (!options_.followPriors)
    return;
  Data starts;
  for (const Latent &latent : latents())
    starts.set(latent.name, latent.start);
  auto find = [&] {
    PriorFollower follower;
    followers_.clear();
    auto choose = [&](Message &site) {
      if (const auto [loc, scale] = follower.dependenceOf(site); scale || (locations && loc))
        followers_.push_back(site.name);
      follower.noteCentre(site, chosen(site, starts));
      site.fn = pointAt(site, chosen(site, starts), 0.0);
    };
    runLatents(model_, data_, choose, [&](Message &site) { follower.noteValue(site); });
  };
  const Quiet quiet;
  runIsolated(ParamStore::current(), options_.seed, find, latents_.scans);
}

Data AutoFamily::drawFollowers(const ParamStore &store) const {
  constexpr int64_t numbers = int64_t{1} << 24, fewestDraws = 250, mostDraws = 10000;
  std::set<std::string> names;
  int64_t size = 0;
  for (const std::string &name : followers_)
    if (const std::string weight = nameOf(name + ".follow");
        store.contains(weight) && store[weight].item() != 0) {
      names.insert(name);
      size += std::ranges::find(latents(), name, &Latent::name)->start.numel().peek();
    }
  if (size == 0)
    return {};
  auto drawOnce = [&](const Data &inputs, Procedure::Context &) {
    Stack::current().wholePlates = true;
    auto scope = with(ParamStore(store));
    const Trace own = trace([&] { run(inputs); }).getTrace();
    Data values;
    for (const std::string &name : names)
      values.set(name, own[name].value);
    return values;
  };
  return runRows(Procedure(drawOnce, data_, {}), {},
                 std::clamp(numbers / size, fewestDraws, mostDraws),
                 {.seed = seedFor(Purpose::GuideDraws, options_.seed)});
}

void AutoFamily::runWith(const Data &data, const Marginals &own, const Chooser &fn) const {
  Data weights;
  for (const std::string &name : followers_)
    weights.set(name, param(nameOf(name + ".follow"), Tensor(0.0)));
  PriorFollower follower;
  auto choose = [&](Message &site) {
    std::optional<PriorFollower::Move> move;
    if (weights.contains(site.name))
      move = follower.moveOf(site, chosen(site, own.loc), chosen(site, own.scale),
                             weights.given(site.name));
    if (!weights.empty())
      follower.noteCentre(site, chosen(site, own.loc));
    site.fn = fn(site, move ? &*move : nullptr);
    site.scale = {};
    for (const CondIndepStackFrame &plate : site.condIndepStack)
      if (subsamples(plate))
        site.scaleBy(Tensor(plate.fullSize) / Tensor(plate.size));
  };
  runLatents(model_, data, choose, [&](Message &site) { follower.noteValue(site); });
}

AutoDelta::AutoDelta(const Model &model, const Data &data, const AutoGuideOptions &options)
    : AutoGuide(std::make_shared<PointFamily>(model, data, options)) {}

AutoNormal::AutoNormal(const Model &model, const Data &data, const AutoGuideOptions &options)
    : AutoGuide(std::make_shared<DiagonalFamily>(model, data, options)) {}

AutoMultivariateNormal::AutoMultivariateNormal(const Model &model, const Data &data,
                                               const AutoGuideOptions &options)
    : AutoGuide(std::make_shared<DenseFamily>(model, data, options)) {}

AutoLowRankMultivariateNormal::AutoLowRankMultivariateNormal(const Model &model, const Data &data,
                                                             const AutoGuideOptions &options)
    : AutoGuide(std::make_shared<LowRankFamily>(model, data, options)) {}

} // namespace ppl
