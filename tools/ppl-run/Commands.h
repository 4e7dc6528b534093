#pragma once

// The subcommands. Each returns what goes to standard output.

#include "Inputs.h"

namespace ppl::run {

struct DensityOptions {
  /// A JSON file of values by site name. It may be empty if the model has no coordinates.
  std::string at;
  /// The point and the gradient are unconstrained, and the density includes the Jacobian.
  bool unconstrained = false;
};

/// The log density and its gradient, as JSON.
std::string density(const Inputs &inputs, const DensityOptions &options);
/// Tables of the sites, the plates and the data.
std::string describe(const Inputs &inputs);
/// The sites and their dependencies, in Graphviz's language.
std::string graph(const Inputs &inputs);

} // namespace ppl::run
