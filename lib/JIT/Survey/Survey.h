#pragma once

// The sites of a model on one set of data, with the graphs that compute them. The strict checks,
// the labels of axes and the record of a fit all read this, so each is written once, for programs
// and for traces alike.

#include "Dialect/PPL/IR/Statements.h"
#include "Tensor/Graph/WithoutViews.h"
#include "ppl/Effects/Trace.h"
#include "ppl/JIT/Program.h"

#include <set>

namespace mlir {
class Operation;
} // namespace mlir

namespace ppl::detail {

struct KeptScan;

struct Survey {
  struct Site : ir::Site {
    bool isLatent() const { return kind == Kind::Sample && !observed; }
    bool isScored() const { return kind == Kind::Sample || kind == Kind::Factor; }
    /// A tensor that derives from all that the site reads but its own value and its weights.
    Tensor formula() const;
    /// That of its value, or of a factor's terms.
    Shape shape() const;
    /// The axes at the end of shape() along which its elements are not independent.
    int64_t jointRank() const;

    /// Positions in Survey::scans, outermost first.
    std::vector<size_t> scans;
    /// Of an observed site of a trace: `given`, in all the steps that the site stands for.
    Tensor observations = {};
  };

  /// Every size has its number, although large tensors have no values.
  static Survey of(const Program &program, const Data &data);
  static Survey of(mlir::Operation *model, const Data &data);
  /// A latent whose value is a placeholder is free. Unless the current ScanRecorder has kept the
  /// scans, each step is a site of its own, under the plain name, and a scan has only a length.
  static Survey of(const Trace &trace, const Data &data);

  /// The lengths of the site's scans, and then its shape: that of one draw.
  std::vector<int64_t> drawShape(const Site &site) const;
  /// Whether a scan is written out, with a site for each step.
  bool hasSteps() const;
  /// The first site of this name, or null.
  const Site *find(std::string_view name) const;
  /// Tensors that together derive from all that the model computes.
  std::vector<Tensor> roots() const;
  /// The next value of a carry, or the output that a result of a scan stacks. Undefined for any
  /// other tensor.
  Tensor definitionOf(const Tensor &placeholder) const;
  /// The tensors that depend on latents and that a root derives from, also through those.
  std::vector<Tensor> sourcesOf(const Tensor &root) const;
  /// The leaves of the entries whose elements some tensors derive from. The walk ends at latents.
  std::vector<Tensor> entriesIn(std::span<const Tensor> roots) const;
  /// Whether a node is the value of a latent site or of a param, whatever has computed it.
  bool isUnknown(const Node &node) const { return unknowns.contains(&node); }

  Data data;
  /// In order, without the indices of plates.
  std::vector<Site> sites;
  std::vector<ir::Scan> scans;
  std::set<const Node *> unknowns;
  /// The keys that the model reads, as the data spells them.
  std::set<std::string> read;
};

/// A sample or a param node of a trace as a statement, with its value as the result.
ir::Site siteOf(const Message &node);
ir::Scan scanOf(const KeptScan &scan);

/// The numbers of a tensor whose leaves all have some, as those of data do.
Tensor numbersOf(const Tensor &tensor);

} // namespace ppl::detail
