#pragma once

#include "Model/DataProgram.h"
#include "ppl/Model/Layout.h"

namespace ppl::detail {

class Philox;

/// How the values of the sites and the coordinates determine each other, as graphs on the data and
/// on placeholders. Their sizes may be open. A site in a scan has its steps in front.
struct SiteFormulas {
  /// In terms of the placeholders for the values of this site and of the others.
  struct Inverse {
    Tensor coordinates;
    ir::Check inSupport;
  };

  bool bijections = true;
  /// Placeholders for the coordinates.
  NamedTensors inputs;
  /// In terms of those, the latent and the deterministic sites.
  NamedTensors values;
  /// Placeholders for the values of the latent sites, and an inverse for each.
  NamedTensors latents;
  std::vector<Inverse> inverses;
  /// Placeholders for random numbers, each with whether those are normal or uniform.
  std::vector<std::pair<Tensor, bool>> noise = {};
  /// In terms of those and of the coordinates, replicates and pointwise log likelihoods.
  NamedTensors generated = {};
};

/// Runs those formulas on the eager kernels, for any data with the sizes of the first.
class SiteMaps {
public:
  SiteMaps(SiteFormulas formulas, const Data &data);

  const Layout &layout() const { return layout_; }
  /// Of the values of the latent sites,
  const Layout &latentLayout() const { return latentLayout_; }
  /// and of those followed by the deterministic sites.
  Layout valueLayout(const Data &data) const;
  Layout generatedLayout(const Data &data) const;

  Data constrain(std::span<const double> q, const Data &data, bool deterministic = true) const;
  Data generate(std::span<const double> q, const Data &data, Philox &engine) const;
  /// For a matrix of points.
  Data constrainRows(const Tensor &points, const Data &data) const;
  std::vector<double> unconstrain(const Data &values, const Data &data) const;

private:
  std::vector<Tensor> evaluateAt(std::span<const Tensor> roots, const Data &named,
                                 const Data &data) const;
  Data evaluateAt(const NamedTensors &roots, const Data &named, const Data &data) const;

  SiteFormulas formulas_;
  Layout layout_;
  Layout latentLayout_;
  /// The name under which each placeholder is looked up.
  std::unordered_map<const Node *, std::string> placeholders_;
};

} // namespace ppl::detail
