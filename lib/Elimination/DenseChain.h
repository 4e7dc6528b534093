#pragma once

#include "Elimination/FactorGraph.h"

namespace ppl::detail {

using Assignment = std::map<AxisId, Named>;

/// The tracks that form one chain along a plate of steps, with the factors that depend on them.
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
  /// `ends` are the tables of the factors on the heads and of those on the lasts. `plates` are
  /// those round the chain. Adds helper variables to the graph.
  DenseChain(FactorGraph &graph, const ChainFactors &chain,
             const std::array<std::vector<Weights>, 2> &ends, const AxisIds &plates);

  /// The sum over all paths, and the best path's weight, as tables over the chain's other axes.
  Weights sum() const;
  Weights best() const;
  /// Adds the states along a path, given those of the other variables. See FactorGraph::assign().
  void assign(const FactorGraph::Noise &noise, Assignment &assignment) const;

private:
  /// The operands of chain(), where `product` joins the factors of a table.
  std::array<GatedLog, 3> tables(Weights (*product)(const std::vector<Weights> &)) const;
  /// The logarithms of the emissions and of the transitions, with the heads as a first step.
  std::pair<Tensor, Tensor> logsByPosition() const;

  const FactorGraph &graph_;
  std::vector<Track> tracks_;
  /// The digits of the state at either end, and before and after a step.
  AxisIds heads_, lasts_, before_, after_;
  AxisIds batch_;
  std::array<std::vector<Weights>, 2> ends_;
  /// The factors of a step that do not read the state before it, and those that do.
  std::vector<Weights> nodes_, links_;
};

/// Weight 1 where two variables agree, and 0 elsewhere.
Weights agreement(const FactorGraph &graph, AxisId a, AxisId b);
/// Indexes a tensor at the assigned state of each of its variables, other than `except`.
Named fixVariables(Named x, const Assignment &assignment, AxisId except = -1);
/// Gumbel noise, which turns the argmax of log weights into a draw. Zero if `noise` is null.
Tensor gumbel(const FactorGraph::Noise &noise, const Shape &shape);

} // namespace ppl::detail
