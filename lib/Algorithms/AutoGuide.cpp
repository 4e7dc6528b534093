// An automatic guide runs the model, and puts its own distribution in the place of each prior. So
// it has the model's plates and scans, and meets each support with the values that it depends on.

#include "Algorithms/Latents.h"
#include "Algorithms/Particle.h"
#include "Distributions/Axes.h"
#include "Distributions/Constraints.h"
#include "Effects/Site.h"
#include "Effects/Steps.h"
#include "ppl/Distributions/Distributions.h"
#include "ppl/Effects/Effects.h"

#include <fmt/core.h>

#include <cmath>
#include <set>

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
  const std::string name = tracedName(site);
  if (!coordinates.contains(name))
    throw Error(ErrorKind::UnknownSite,
                "the model did not reach the site when the guide was made; an automatic guide "
                "needs the same latent sites in every run");
  const Tensor part = subsample(coordinates.given(name), innerRank(site));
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

} // namespace

class detail::AutoFamily {
public:
  /// The mean and the standard deviation of each site's coordinates.
  struct Marginals {
    Data loc, scale;
  };

  AutoFamily(const Model &model, const Data &data, const AutoGuideOptions &options)
      : model_(model), data_(data), options_(options),
        latents_(findLatents(model, data, options.init, options.seed)) {
    if (!(options.initScale > 0 && std::isfinite(options.initScale)))
      throw Error(
          ErrorKind::BadUsage,
          fmt::format("initScale is {}, but must be positive and finite", options.initScale));
  }
  AutoFamily(const AutoFamily &) = delete;
  AutoFamily &operator=(const AutoFamily &) = delete;
  virtual ~AutoFamily() = default;

  virtual void run(const Data &data) const = 0;
  virtual Marginals marginals(const ParamStore &store) const = 0;

  /// Visits each site in a run of the model at whole coordinates, which nothing else sees.
  void visit(const ParamStore &store, const Data &coordinates,
             const std::function<void(const Message &)> &visitor) const {
    const Isolation isolation(store, options_.seed);
    runLatents(model_, data_, [&](Message &site) {
      visitor(site);
      site.fn = pointAt(site, chosen(site, coordinates), 0.0);
    });
  }

protected:
  const AutoGuideOptions &options() const { return options_; }
  const std::vector<Latent> &latents() const { return latents_; }
  std::string nameOf(const std::string &part) const { return options_.prefix + "." + part; }

  Tensor scaleParam(const std::string &name, const Shape &shape) const {
    return param(name, [&] { return expand(options_.initScale, shape); }, {.constraint = positive});
  }

  /// Runs the model with other distributions. A scale on the model tempers it, so the guide keeps
  /// only that of the subsamples.
  void runWith(const Data &data, const std::function<Distribution(const Message &)> &fn) const {
    runLatents(model_, data, [&](Message &site) {
      site.fn = fn(site);
      site.scale = {};
      for (const CondIndepStackFrame &plate : site.condIndepStack)
        if (subsamples(plate))
          site.scaleBy(Tensor(plate.fullSize) / Tensor(plate.size));
    });
  }

private:
  Model model_;
  Data data_;
  AutoGuideOptions options_;
  std::vector<Latent> latents_;
};

namespace {

class PointFamily final : public AutoFamily {
public:
  using AutoFamily::AutoFamily;

  void run(const Data &data) const override {
    Data loc;
    for (const Latent &latent : latents())
      loc.set(latent.name, param(nameOf(latent.name + ".loc"), latent.start));
    runWith(data, [&](const Message &site) { return pointAt(site, chosen(site, loc), 0.0); });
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
  using AutoFamily::AutoFamily;

  void run(const Data &data) const override {
    Data loc, scale;
    for (const Latent &latent : latents()) {
      loc.set(latent.name, param(nameOf(latent.name + ".loc"), latent.start));
      scale.set(latent.name, scaleParam(nameOf(latent.name + ".scale"), latent.start.shape()));
    }
    runWith(data, [&](const Message &site) -> Distribution {
      const Distribution normal =
          Normal(chosen(site, loc), chosen(site, scale)).toEvent(innerRank(site));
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

/// One normal over the coordinates of all sites in a row.
class JointFamily : public AutoFamily {
public:
  JointFamily(const Model &model, const Data &data, const AutoGuideOptions &options)
      : AutoFamily(model, data, options) {
    std::vector<double> start;
    for (const Latent &latent : latents()) {
      if (latent.isSubsampled || latent.isMasked)
        throw Error(ErrorKind::Unsupported,
                    "a joint guide needs all of every latent site, but this one is subsampled or "
                    "masked; use AutoNormal")
            .atSite(latent.name, latent.location);
      std::ranges::copy(latent.start.toVector(), std::back_inserter(start));
    }
    if (start.empty())
      throw Error(ErrorKind::BadUsage, "the model has no latent site for a joint guide");
    start_ = tensor(start);
  }

  void run(const Data &data) const final {
    const Tensor loc = param(nameOf("loc"), start_);
    const Tensor scale = scaleParam(nameOf("scale"), start_.shape());
    const Data coordinates = split(loc + scale * drawStandardised());
    factor(nameOf("volume"), -sum(log(scale)));
    runWith(data, [&](const Message &site) {
      const Tensor draw = chosen(site, coordinates);
      return pointAt(site, draw, -logJacobian(site, draw));
    });
  }

  Marginals marginals(const ParamStore &store) const final {
    const Tensor spread = sqrt(1.0 + sum(square(loadings(store)), -1));
    return {split(store[nameOf("loc")]), split(store[nameOf("scale")] * spread)};
  }

protected:
  int64_t dimension() const { return start_.size(0); }
  Tensor auxiliary(const Distribution &fn) const {
    return sample(nameOf("noise"), fn, {.infer = {.isAuxiliary = true}});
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
    int64_t offset = 0;
    for (const Latent &latent : latents()) {
      const int64_t end = offset + latent.start.numel();
      parts.set(latent.name, reshape(slice(row, 0, offset, end), latent.start.shape()));
      offset = end;
    }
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
    if (rank_ < 1)
      throw Error(ErrorKind::BadUsage, fmt::format("rank is {}, but must be at least 1", rank_));
  }

private:
  Tensor drawStandardised() const override {
    const Tensor factor = param(nameOf("factor"), [&] { return zeros({dimension(), rank_}); });
    return auxiliary(LowRankMultivariateNormal(zeros(dimension()), factor, ones(dimension())));
  }
  Tensor loadings(const ParamStore &store) const override { return store[nameOf("factor")]; }

  int64_t rank_;
};

/// The values of sites, in which the steps of a scan are stacked under one name.
Data gathered(const Trace &sites, int64_t leadingAxes) {
  Data result;
  for (const Message &site : sites) {
    const std::string name(site.steps.empty() ? site.name : plainName(site.name));
    if (result.contains(name))
      continue;
    Tensor value = site.steps.empty() ? site.value : sites.stacked(name);
    for (int64_t axis = leadingAxes * std::ssize(site.steps); axis > 0; --axis)
      value = transpose(value, axis - 1, axis);
    result.set(name, valueOf(value));
  }
  return result;
}

/// Whether the bounds of a site's support fit its whole coordinates, and not only a subsample.
bool fitsWhole(const Message &site) {
  const Shape bounds = parameterShapeOf(site.fn.support());
  return std::ranges::none_of(site.condIndepStack, [&](const CondIndepStackFrame &plate) {
    const int64_t axis = plate.dim.value_or(0) - site.fn.eventRank();
    return plate.dim && subsamples(plate) && bounds.rank() >= -axis && bounds[axis].peek() != 1;
  });
}

} // namespace

void AutoGuide::operator()(const Data &data) const { family_->run(data); }

Data AutoGuide::median(const ParamStore &store) const {
  const Data loc = family_->marginals(store).loc;
  Trace sites;
  family_->visit(store, loc, [&](const Message &site) {
    const std::string name = tracedName(site);
    if (fitsWhole(site))
      sites.addNode({.name = name,
                     .value = bijectTo(site.fn.support()).forward(loc.given(name)),
                     .steps = site.steps});
  });
  return gathered(sites, 0);
}

Data AutoGuide::quantiles(const ParamStore &store, const std::vector<double> &probabilities) const {
  for (double probability : probabilities)
    if (!(probability > 0 && probability < 1))
      throw Error(ErrorKind::BadUsage,
                  fmt::format("a probability is {}, but must lie between 0 and 1", probability));
  const auto [loc, scale] = family_->marginals(store);
  const Tensor deviations = Normal(0, 1).icdf(tensor(probabilities));

  // A support is fixed if it stays as it is when the sites before it move, each by another amount.
  Data moved;
  for (const std::string &name : loc.keys())
    moved.set(name, loc.given(name) + sqrt(moved.size() + 1.0) * scale.given(name));
  std::map<std::string, Bounds> elsewhere;
  family_->visit(store, moved, [&](const Message &site) {
    elsewhere[tracedName(site)] = extentOf(coreOf(site.fn.support()));
  });

  std::vector<Message> found;
  std::set<std::string> leftOut;
  family_->visit(store, loc, [&](const Message &site) {
    const std::string name = tracedName(site);
    const Constraint support = coreOf(site.fn.support());
    const Bounds here = extentOf(support), &there = elsewhere.at(name);
    if (support.eventRank() > 0 || !fitsWhole(site) ||
        !all((here.lower == there.lower) & (here.upper == there.upper)).item<bool>()) {
      leftOut.insert(site.name);
      return;
    }
    // The bijection may decrease.
    const Tensor z = withTrailingAxes(deviations, loc.given(name).rank());
    const Tensor a = bijectTo(support).forward(loc.given(name) + z * scale.given(name));
    const Tensor b = bijectTo(support).forward(loc.given(name) - z * scale.given(name));
    found.push_back(
        {.name = name, .value = where(z > 0, maximum(a, b), minimum(a, b)), .steps = site.steps});
  });
  Trace sites;
  for (Message &site : found)
    if (site.steps.empty() || !leftOut.contains(std::string(plainName(site.name))))
      sites.addNode(std::move(site));
  return gathered(sites, 1);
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
