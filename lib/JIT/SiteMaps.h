#pragma once

#include "Dialect/PPL/IR/Statements.h"
#include "ppl/Model/Layout.h"

namespace mlir {
class Operation;
} // namespace mlir

namespace ppl::detail {

/// How the values of the sites and the coordinates determine each other, lifted from a model at
/// Stage::Unconstrained and run on the eager kernels. A site in a scan has its steps in front.
class SiteMaps {
public:
  SiteMaps(mlir::Operation *model, bool bijections);

  const Layout &layout() const { return layout_; }
  Data constrain(std::span<const double> q, const Data &data) const;
  /// For a matrix of points.
  Data constrainRows(const Tensor &points, const Data &data) const;
  std::vector<double> unconstrain(const Data &values, const Data &data) const;

private:
  class Forward;
  class Backward;

  /// In terms of placeholders for the values of this site and of the others.
  struct Inverse {
    std::string name;
    Tensor coordinates;
    ir::Check inSupport;
  };

  std::vector<Tensor> evaluateAt(std::span<const Tensor> roots, const Data &named,
                                 const Data &data) const;

  bool bijections_;
  Layout layout_;
  /// The placeholder of each entry of that.
  std::vector<Tensor> inputs_;
  /// Of the values of the sites in `layout_`.
  Layout constrained_;
  /// The name under which each placeholder is looked up.
  std::unordered_map<const Node *, std::pair<Tensor, std::string>> placeholders_;
  std::vector<std::string> names_;
  std::vector<Tensor> values_;
  std::vector<Inverse> inverses_;
};

} // namespace ppl::detail
