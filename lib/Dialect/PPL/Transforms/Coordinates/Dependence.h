#pragma once

// How tensors depend on some latents: whether in an affine way, and on which of their elements.

#include "Dialect/PPL/Transforms/Coordinates/Joint.h"
#include "Dialect/PPL/Transforms/Rows/Evidence.h"

namespace ppl::ir {

/// Whether x can be proved an affine function of the latents together, for any values of the
/// others.
bool isAffine(const Joint &joint, const Tensor &x, const LatentSet &latents);

/// A positive number for each element of a latent, such as that of its step or its group.
struct ElementLabels {
  size_t latent;
  Tensor labels;
};

/// The greatest difference between the labels of two elements that one element of `roots` depends
/// on. The roots must broadcast together. The answer may rest on indices in the data, and is then
/// assumed. It is nothing if the data has a bad index.
std::optional<int64_t> labelSpread(const Joint &joint, const std::vector<Tensor> &roots,
                                   const std::vector<ElementLabels> &labels, Evidence &evidence);

} // namespace ppl::ir
