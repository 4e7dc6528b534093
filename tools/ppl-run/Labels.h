#pragma once

#include "Inputs.h"
#include "ppl/Inference/Draws.h"
#include "ppl/JIT/AxisLabels.h"

namespace ppl::run {

/// For a model that need not be fit to compile, since it may have discrete latents.
AxisLabels labelsOf(const Inputs &inputs);
/// Gives the draws the labels of those sites that they have.
Draws labelled(Draws draws, const AxisLabels &labels);

} // namespace ppl::run
