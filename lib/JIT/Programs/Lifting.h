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

/// The sentences that passes have left in an attribute of a model.
std::vector<std::string> liftNotes(mlir::Operation *model, std::string_view attribute);

} // namespace ppl::detail
