#pragma once

// Guides that are derived from a model.

#include "ppl/Effects/ParamStore.h"
#include "ppl/JIT/Model.h"
#include "ppl/Model/Density.h"

namespace ppl {

namespace detail {
class AutoFamily;
} // namespace detail

struct AutoGuideOptions {
  /// Lets a site whose prior depends on other latents move with that prior, in the coordinates that
  /// nuts() would choose. The param "auto.x.follow" learns how far. It starts at 0, where the guide
  /// is as without this, and the site's other params keep their meaning at the guide's centre.
  bool followPriors = true;
  /// Where the guide is centred at first.
  Init init = {};
  /// Its first standard deviation in each unconstrained coordinate. If the model's density would
  /// overflow at such draws, this and the coordinates that `init` has not given shrink towards 0.
  double initScale = 0.1;
  /// Begins the names of its params, and of its auxiliary sites.
  std::string prefix = "auto";
  /// For AutoLowRankMultivariateNormal. By default, the square root of the number of coordinates.
  std::optional<int64_t> rank = {};
  /// Fixes the draws of `init`.
  Integer<uint64_t> seed = 0;
};

/// A distribution over the unconstrained coordinates of a model's latent sites, as a guide. It is
/// immutable and cheap to copy, and keeps its numbers in the current ParamStore. The classes below
/// only add constructors, so they can be copied to an AutoGuide without loss.
///
/// A constructor runs the model once on the data, to find its sites. Those that are marked for
/// enumeration are left out, and any other discrete one is an ErrorKind::DiscreteLatent.
class AutoGuide {
public:
  /// Runs the guide. It has the model's plates, scans and masks.
  void operator()(const Data &data = {}) const;

  /// The latent sites at the centre of the guide, whole even where a plate subsamples. For a site
  /// whose support is a fixed interval that is the median or, if it follows its prior, the median
  /// given the centre of the others. One whose bounds follow a subsample is left out.
  Data median(const ParamStore &store) const;
  /// The latent sites with each coordinate at its own quantile, along a new first axis for the
  /// probabilities. A site whose support is no fixed interval, such as a simplex, has no such
  /// quantiles, and is left out; take draws for those. Those of a site that follows its prior are
  /// estimated from draws, which AutoGuideOptions::seed fixes.
  Data quantiles(const ParamStore &store, const std::vector<double> &probabilities) const;

protected:
  explicit AutoGuide(std::shared_ptr<const detail::AutoFamily> family)
      : family_(std::move(family)) {}

private:
  std::shared_ptr<const detail::AutoFamily> family_;
};

/// One point, so that svi() finds the posterior mode of the sites' own values. A site "x" has its
/// coordinates in the param "auto.x.loc".
class AutoDelta : public AutoGuide {
public:
  explicit AutoDelta(const Model &model, const Data &data = {},
                     const AutoGuideOptions &options = {});
};

/// Normals that are independent but for following their priors, with the params "auto.x.loc" and
/// "auto.x.scale" for a site "x".
class AutoNormal : public AutoGuide {
public:
  explicit AutoNormal(const Model &model, const Data &data = {},
                      const AutoGuideOptions &options = {});
};

/// One normal over all coordinates, with the params "auto.loc", "auto.scale" and "auto.shear". The
/// Cholesky factor of its covariance is diag(scale) (I + the part of shear below the diagonal). A
/// latent site in a subsampled plate, or under a false mask, is an ErrorKind::Unsupported.
class AutoMultivariateNormal : public AutoGuide {
public:
  explicit AutoMultivariateNormal(const Model &model, const Data &data = {},
                                  const AutoGuideOptions &options = {});
};

/// The same with "auto.factor" in place of "auto.shear", and the covariance
/// diag(scale) (I + factor factor') diag(scale).
class AutoLowRankMultivariateNormal : public AutoGuide {
public:
  explicit AutoLowRankMultivariateNormal(const Model &model, const Data &data = {},
                                         const AutoGuideOptions &options = {});
};

} // namespace ppl
