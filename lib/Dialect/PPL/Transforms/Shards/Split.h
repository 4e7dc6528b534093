#pragma once

// A model's statements, each assigned to the rows of a plate or to the rest.

#include "Dialect/PPL/Transforms/Shards/RowFlow.h"
#include "Model/RowLayout.h"
#include "ppl/Data/Data.h"

#include <variant>

namespace mlir {
class Operation;
} // namespace mlir

namespace ppl::ir {

class Split : ModelVisitor {
public:
  struct ScanBegins {};
  struct ScanEnds {};
  struct Statement {
    std::variant<Site, Check, Assumption, ScanBegins, ScanEnds> what;
    /// The scan that holds it, or that begins or ends, as in RowFlow::Facts.
    size_t scan = 0;
    /// A latent whose prior reads the rows is in both parts: the rest moves it, and they score it.
    bool isInRows = false, isInRest = false;
  };

  /// `declarer` makes the leaves of the entries, and `sample` is as for withKnownRank(). Throws
  /// unless the model's log density is a sum over the rows, and terms that read none.
  Split(mlir::Operation *model, const std::string &plate, const Data &sample,
        ModelVisitor &declarer);

  const ppl::detail::RowLayout &layout() const { return layout_; }
  const std::vector<Statement> &statements() const { return statements_; }
  /// The greatest tensors that the rows read, that depend on latents, and that read no row.
  const std::vector<Tensor> &shared() const { return shared_; }
  /// The scan in which such a tensor has its value.
  size_t homeOf(const Tensor &x) { return flow_.of(x).scan; }
  /// A scan with only the carries and the outputs that one part computes.
  Scan scanFor(size_t number, bool rows);

private:
  Tensor data(const std::string &key, const DataType &type) override;
  Tensor site(const Site &given) override;
  void check(const Check &check) override { add(check); }
  void assume(const Assumption &assumption) override { add(assumption); }
  void enterScan(const Scan &scan) override;
  std::vector<Tensor> exitScan(const Scan &scan) override;

  template <class What>
  void add(What what) {
    statements_.push_back({std::move(what), open_.back()});
  }
  void assign(Statement &statement, const Site &site);
  void requireShareable(const RowFlow::Facts &facts, bool hasRows, Location location) const;
  /// Notes all that the rows need in order to compute these.
  void demand(std::vector<Tensor> roots);
  bool isShared(const Tensor &x);
  int64_t depthOf(size_t scan) const { return scan == 0 ? 0 : scans_[scan - 1].second; }

  const std::string &plate_;
  const Data &sample_;
  ModelVisitor &declarer_;
  ppl::detail::RowLayout layout_;
  Tensor count_;
  RowFlow flow_;
  std::vector<Statement> statements_;
  /// Each with its depth, from 1.
  std::vector<std::pair<Scan, int64_t>> scans_;
  std::vector<size_t> open_{0};
  /// What each carry and each result of a scan stands for.
  std::unordered_map<const ppl::detail::Node *, std::vector<Tensor>> sources_;
  /// The sample sites and params, by their results.
  std::unordered_map<const ppl::detail::Node *, std::string> results_;
  /// These hold the tensors too, so that their addresses are not reused.
  std::unordered_map<const ppl::detail::Node *, Tensor> demanded_;
  std::vector<Tensor> shared_;
  /// Later nodes were made by the analysis, and are no part of the model.
  uint64_t lastSerial_ = 0;
};

} // namespace ppl::ir
