#pragma once

#include "Tensor/Graph/Node.h"

#include <map>
#include <unordered_set>

namespace ppl::ir {

/// The two axes of a tensor on which a grid lies.
struct GridAxes {
  auto operator<=>(const GridAxes &) const = default;
  int64_t rows, columns;
};

/// The work that is done for each cell of a grid. It can be done again for other cells.
class GridFunction {
public:
  /// Gives an input of the function for the new cells. The input has both axes, each in full or at
  /// size 1. The result keeps them in their places, with the new sizes or at size 1.
  using Picker = std::function<Tensor(const Tensor &input, GridAxes axes)>;

  /// Nothing if a cell depends on another, or has a latent of its own. The results have the same
  /// shape.
  static std::optional<GridFunction> of(std::vector<Tensor> results, GridAxes axes);

  /// For the whole grid, in the unit of workOf(), and without the work on some nodes.
  double work(const std::unordered_set<const ppl::detail::Node *> &without = {}) const;
  /// How many latent numbers a cell reads from its row and its column.
  int64_t gatheredByCell() const;

  /// The results on a grid of other sizes.
  std::vector<Tensor> onCells(int64_t rows, int64_t columns, const Picker &pick) const;

private:
  using Place = std::pair<const ppl::detail::Node *, GridAxes>;

  struct Step {
    /// What is computed, which may be an equal form of the tensor that was asked for.
    Tensor tensor;
    GridAxes axes;
    /// For each operand, its step if it has one. Empty for an input.
    std::vector<std::optional<size_t>> operands;
  };

  bool add(const Tensor &result);

  GridAxes axes_;
  /// Operands come first.
  std::vector<Step> steps_;
  std::vector<size_t> results_;
  /// Holds each tensor too, so that its address is not reused.
  std::map<Place, std::pair<Tensor, size_t>> found_;
};

} // namespace ppl::ir
