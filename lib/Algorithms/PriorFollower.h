#pragma once

#include "Tensor/Graph/Batching.h"
#include "ppl/Effects/Message.h"

#include <map>

namespace ppl::detail {

/// Lets the sites of a guide move with their priors, for one run of it.
///
/// At the guide's centre, a site's normal is taken to be its prior there times a normal factor that
/// stands for the data. Under other values of the sites before it, the same factor multiplies the
/// prior that those give. This is the change of coordinates that NUTS makes, with coefficients that
/// the guide's own location and scale imply.
class PriorFollower {
public:
  /// A coordinate u becomes `loc + shift + (u - loc) * exp(logStretch)`.
  struct Move {
    Tensor shift, logStretch;
  };

  /// Whether the prior of a site has a location, or a scale, that depends on sites seen so far.
  struct Dependence {
    bool loc = false, scale = false;
  };
  Dependence dependenceOf(const Message &site);

  /// For a site that still has its prior. `loc` and `scale` are the guide's. With a `weight` of 0
  /// nothing moves, and with one of 1 the site follows as described.
  Move moveOf(const Message &site, const Tensor &loc, const Tensor &scale, const Tensor &weight);

  /// These are for each latent site: the first while it has its prior, and the second once it has a
  /// value, which is replaced by an equal one that can be told from any other tensor.
  void noteCentre(const Message &site, const Tensor &loc);
  void noteValue(Message &site);

private:
  /// Gives a tensor as it is at the centre.
  Batcher atCentre_{{}, OnData};
  std::map<std::string, Tensor> centres_;
};

} // namespace ppl::detail
