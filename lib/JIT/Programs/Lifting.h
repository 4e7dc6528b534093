#pragma once

// The parts of a compiled model that run on the eager kernels, lifted out of the IR.

#include "Model/SiteMaps.h"

namespace mlir {
class Operation;
} // namespace mlir

namespace ppl::detail {

/// Of a model without sites, scans or inputs. Its sizes may be open.
DataProgram liftDataProgram(mlir::Operation *model);

/// Of a model at Stage::Unconstrained. Its sizes may be open.
SiteFormulas liftSiteFormulas(mlir::Operation *model, bool bijections);

/// Adds the generated quantities of that model, which must have no Jacobians, to its formulas: for
/// each observed site a replicate, if its family can be drawn from, and for those and the factors
/// the pointwise log likelihood. What depends on an enumerated site, or has the name of a site, is
/// left out.
void liftGenerated(mlir::Operation *model, SiteFormulas &formulas);

/// The sentences that passes have left in an attribute of a model.
std::vector<std::string> liftNotes(mlir::Operation *model, std::string_view attribute);

} // namespace ppl::detail
