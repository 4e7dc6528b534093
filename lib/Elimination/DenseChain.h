#pragma once

#include "Elimination/FactorGraph.h"

namespace ppl::detail {

using Assignment = std::map<AxisId, Named>;

/// Tracks of one plate of steps, with all the factors that hold them.
struct ChainFactors {
  /// The heads or the lasts of all tracks, in the order of the state's digits.
  AxisIds boundary(AxisIds Track::*end) const;

  std::vector<Track> tracks;
  /// The factors in the plate of steps.
  std::vector<Factor> steps;
};

/// The tracks of a chain as one variable, whose state has a digit for each head. Its first position
/// is that of the heads, and there is another for each step.
class DenseChain {
public:
  /// `ends` are the factors that hold heads and those that hold lasts. `plates` are those round the
  /// chain. The graph gains variables.
  DenseChain(FactorGraph &graph, const ChainFactors &chain, const std::array<Weights, 2> &ends,
             const AxisIds &plates);

  /// The sum over all paths or the weight of the best, by the other variables and the plates.
  Weights sum() const;
  Weights best() const;
  /// Adds the states along a path, given those of the other variables. See FactorGraph::assign().
  void assign(const FactorGraph::Noise &noise, Assignment &assignment) const;

private:
  const FactorGraph &graph_;
  std::vector<Track> tracks_;
  AxisIds heads_;
  AxisIds batch_;
  GatedLog emissions_;
  GatedLog transitions_;
};

/// Weight 1 where two variables agree, and 0 elsewhere.
Weights agreement(const FactorGraph &graph, AxisId a, AxisId b);
/// Fixes each variable of a tensor, but one if it is given, at its assigned state.
Named fixVariables(Named x, const Assignment &assignment, AxisId except = -1);
/// Noise under which the greatest of some log weights is a draw. Zero if there is no noise.
Tensor gumbel(const FactorGraph::Noise &noise, const Shape &shape);

} // namespace ppl::detail
