#pragma once

#include "Dialect/PPL/IR/Statements.h"
#include "ppl/Model/Layout.h"

namespace ppl::detail {

/// How the values of the sites and the coordinates determine each other, lifted from a model at
/// Stage::Unconstrained and run on the eager kernels.
class SiteMaps : public ir::ModelVisitor {
public:
  explicit SiteMaps(bool bijections) : bijections_(bijections) {}

  Tensor input(const std::string &name, const Tensor &placeholder) override;
  Tensor site(const ir::Site &site) override;
  void output(const std::string &, const Tensor &) override;

  const Layout &layout() const { return layout_; }
  Data constrain(std::span<const double> q, const Data &data) const;
  std::vector<double> unconstrain(const Data &values, const Data &data) const;

private:
  /// In terms of a placeholder for the site's value, and of the coordinates of earlier sites.
  struct Inverse {
    std::string name;
    Tensor value;
    Tensor coordinates;
    ir::Check inSupport;
  };

  std::vector<Tensor> evaluateAt(std::span<const Tensor> roots, const Data &coordinates,
                                 const Data &data) const;

  bool bijections_;
  Layout layout_;
  /// The name under which each placeholder is looked up.
  std::unordered_map<const Node *, std::pair<Tensor, std::string>> placeholders_;
  std::vector<std::string> names_;
  std::vector<Tensor> values_;
  std::vector<Inverse> inverses_;
};

} // namespace ppl::detail
