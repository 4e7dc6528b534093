#pragma once

#include "Algorithms/Latents.h"
#include "Algorithms/PriorFollower.h"
#include "ppl/Algorithms/AutoGuide.h"

namespace ppl::detail {

/// What an AutoGuide does. It runs the model, and puts its own distribution in the place of each
/// prior. So it has the model's plates and scans, and meets each support with the values that it
/// depends on.
class AutoFamily {
public:
  /// The mean and the standard deviation of each site's coordinates, in the shape of its start.
  struct Marginals {
    Data loc, scale;
  };

  AutoFamily(const Model &model, const Data &data, const AutoGuideOptions &options);
  AutoFamily(const AutoFamily &) = delete;
  AutoFamily &operator=(const AutoFamily &) = delete;
  virtual ~AutoFamily() = default;

  virtual void run(const Data &data) const = 0;
  virtual Marginals marginals(const ParamStore &store) const = 0;

  /// A function of each site, in a run of the model at whole coordinates which nothing else sees.
  /// The steps of a scan are stacked, and a site for which it is undefined is left out.
  Data visit(const ParamStore &store, const Data &coordinates,
             const std::function<Tensor(const Message &)> &function) const;

  /// Draws of the sites that follow their priors, along a first axis. Their laws are not those that
  /// marginals() gives, which hold where the other sites are at the centre.
  Data drawFollowers(const ParamStore &store) const;

protected:
  const std::vector<Latent> &latents() const { return latents_.sites; }
  std::string nameOf(const std::string &part) const { return options_.prefix + "." + part; }
  Tensor scaleParam(const std::string &name, const Shape &shape) const;

  /// Finds the sites that follow their priors. With `locations`, those too whose prior has only a
  /// location that depends on other sites.
  void findFollowers(bool locations);

  /// A site's distribution in the guide. The move is null unless the site follows its prior.
  using Chooser = std::function<Distribution(const Message &, const PriorFollower::Move *)>;
  /// Runs the model with other distributions. A scale on the model tempers it, so the guide keeps
  /// only that of the subsamples. `own` has the guide's scales given the sites before each.
  void runWith(const Data &data, const Marginals &own, const Chooser &fn) const;

private:
  bool overflowsAtStart(double shrinkage) const;
  void avoidOverflow();

  Model model_;
  Data data_;
  AutoGuideOptions options_;
  Latents latents_;
  std::vector<std::string> followers_;
};

} // namespace ppl::detail
