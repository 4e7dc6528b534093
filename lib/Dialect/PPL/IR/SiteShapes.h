#pragma once

// The rules that the shapes at a site obey.

#include "Dialect/PPL/IR/Statements.h"

namespace ppl::ir {

void checkPlate(const PlateFrame &plate);

/// Expands the distribution of a site to its plates and sets its support. Throws if the plates, the
/// value, the scales and the masks do not fit it.
void resolveShapes(Site &site);

/// The shape of the terms that a sample site or a factor sums, before any scale or mask.
Shape termShape(const Site &site);

/// If a scale or a mask of the site adds elements to its terms, words that say so and what to do.
std::optional<std::string> findWidening(const Site &site);

/// A placeholder for a free site or an input. Throws if no memory could hold its values.
Tensor makeUnknown(DType dtype, const Shape &shape);

/// The lengths of nested loops, and the part of a tensor with those axes in front that belongs to
/// their present steps.
Shape stepShape(std::span<const ppl::detail::Loop> loops);
Tensor atSteps(Tensor stacked, std::span<const ppl::detail::Loop> loops);

/// A new Site::result.
Tensor makeResult(const Site &site, DType dtype);

} // namespace ppl::ir
