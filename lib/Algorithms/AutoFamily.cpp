// The four families of automatic guides.

#include "Algorithms/AutoFamily.h"

#include "Algorithms/Particle.h"
#include "Algorithms/Quiet.h"
#include "Distributions/Axes.h"
#include "Distributions/Supports/Constraints.h"
#include "Effects/ControlFlow/StepNames.h"
#include "Effects/Site.h"
#include "Inference/Options.h"
#include "Tensor/Random/Streams.h"
#include "ppl/Distributions/Distributions.h"
#include "ppl/Effects/Primitives.h"
#include "ppl/Effects/TraceMessenger.h"

#include <cmath>
#include <numbers>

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

/// Gives the latent sites their values at some coordinates, and leaves their distributions.
class PlaceLatents : public Messenger {
public:
  explicit PlaceLatents(const Data &coordinates) : coordinates_(coordinates) {}

  void processSample(Message &site) override {
    if (isLatent(site) && !site.infer.enumerate)
      site.value = bijectTo(site.fn.support()).forward(chosen(site, coordinates_));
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
    requireOption(rank_ >= 1, "rank", rank_, "at least 1");
  }

private:
  Tensor drawStandardised() const override {
    const Tensor factor = param(nameOf("factor"), [&] { return zeros({dimension(), rank_}); });
    // The density of the sum is that of its two parts over that of the shared part given the sum.
    // Unlike the usual formula, this keeps its digits when the factor is large.
    const Tensor own = auxiliary(Normal(zeros(dimension()), 1).toEvent());
    const Tensor shared = auxiliary(Normal(zeros(rank_), 1).toEvent(), "shared");
    const Tensor root = cholesky(eye(rank_) + matmul(transpose(factor), factor));
    const Tensor gap = shared - matmul(own, factor);
    ppl::factor(nameOf("overlap"), (sum(gap * choleskySolve(root, gap)) +
                                    static_cast<double>(rank_) * std::log(2 * std::numbers::pi)) /
                                           2 -
                                       sum(log(diagonal(root))));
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
    for (const Latent &latent : latents_)
      coordinates.set(latent.name, (latent.isGiven ? 1 : shrinkage) * latent.start +
                                       deviations * shrinkage * options_.initScale);
    try {
      const Isolation isolation(ParamStore::current(), options_.seed);
      auto scope = with(trace(), PlaceLatents(coordinates));
      model_(data_);
      if (!(std::abs(scope->trace().logProbSum().item()) < vast))
        return true;
    } catch (const Error &) {
      return true;
    }
  }
  return false;
}

// A coefficient near 1 is wild for a covariate in the thousands, if their product is exponentiated.
// A fault that no narrower start avoids is left for svi() to explain.
void AutoFamily::avoidOverflow() {
  for (double shrinkage : {1.0, 1e-2, 1e-4, 1e-6, 1e-9, 1e-12})
    if (!overflowsAtStart(shrinkage)) {
      for (Latent &latent : latents_)
        latent.start = latent.isGiven ? latent.start : shrinkage * latent.start;
      options_.initScale *= shrinkage;
      return;
    }
}

void AutoFamily::visit(const ParamStore &store, const Data &coordinates,
                       const std::function<void(const Message &)> &visitor) const {
  const Isolation isolation(store, options_.seed);
  runLatents(model_, data_, [&](Message &site) {
    visitor(site);
    site.fn = pointAt(site, chosen(site, coordinates), 0.0);
  });
}

Tensor AutoFamily::scaleParam(const std::string &name, const Shape &shape) const {
  return param(name, [&] { return expand(options_.initScale, shape); }, {.constraint = positive});
}

void AutoFamily::runWith(const Data &data,
                         const std::function<Distribution(const Message &)> &fn) const {
  runLatents(model_, data, [&](Message &site) {
    site.fn = fn(site);
    site.scale = {};
    for (const CondIndepStackFrame &plate : site.condIndepStack)
      if (subsamples(plate))
        site.scaleBy(Tensor(plate.fullSize) / Tensor(plate.size));
  });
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
