#pragma once

// The change of coordinates of one block, as a function of the latents outside it.

#include "Dialect/PPL/Transforms/Coordinates/Block.h"
#include "Dialect/PPL/Transforms/Coordinates/Whitening.h"
#include "Model/Transport.h"

namespace ppl::ir {

/// The exact conditional law of a block that is integrated out.
Whitening conditionalOf(const Joint &joint, const Block &block);

/// A block whose evidence is summarised by coefficients. See ChartLayout.
class Chart {
public:
  Chart(const Joint &joint, const Block &block);

  /// Its sizes. Where its parts lie is for the caller to set.
  core::ChartLayout layout() const;
  /// Named placeholders for its coefficients, in order.
  const std::vector<std::pair<std::string, Tensor>> &coefficients() const { return coefficients_; }
  const Whitening &whitening() const { return whitening_; }
  /// Its readings, in order, from the gradient of the rewritten density by its z.
  std::vector<std::pair<std::string, Tensor>> readings(const Tensor &gradient) const;

private:
  Tensor addCoefficient(const std::string &what, const Shape &shape);

  const Joint &joint_;
  const Block &block_;
  std::string name_;
  /// In the packed shape, or scalars.
  Link link_;
  Tensor weight_;
  core::ChartLayout::Extra extra_;
  std::vector<std::pair<std::string, Tensor>> coefficients_;
  Whitening whitening_;
};

} // namespace ppl::ir
