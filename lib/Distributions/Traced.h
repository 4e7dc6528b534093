#pragma once

// A user's own distribution, constraint or transform has no name that a file could use. So its
// methods are run on placeholders, and the tensors that they give become the arguments of a
// description whose name starts with "traced.". Building from that gives one that acts alike.

#include "ppl/Distributions/Description.h"

namespace ppl::detail {

inline bool isTraced(std::string_view name) { return name.starts_with("traced."); }
/// Whether an argument of a traced description is a placeholder, of which others are functions.
inline bool isFunctionArgument(std::string_view name) { return name == "x" || name == "y"; }

/// An equivalent distribution made of registered and traced parts. Traced parts cannot be sampled.
Distribution traced(const Distribution &distribution);
/// An equivalent constraint, built in or traced, for values of this shape.
Constraint traced(const Constraint &constraint, const Shape &shape);

/// These build the objects for traced descriptions, on behalf of the registry.
Distribution makeTracedDistribution(const Description &description);
Constraint makeTracedConstraint(const Description &description);
Transform makeTracedTransform(const Description &description);

} // namespace ppl::detail
