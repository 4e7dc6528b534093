#pragma once

#include "Dialect/PPL/IR/Statements.h"

#include <memory>

namespace mlir {
class Block;
class MLIRContext;
class Operation;
class Value;
} // namespace mlir

namespace ppl::detail {
class Recording;
} // namespace ppl::detail

namespace ppl::ir {

class ValueEmitter;

/// Writes statements, and the tensor graphs behind them, as the body of a model. On its own it
/// copies what interpret() shows it; a pass derives from it and overrides what it changes.
class Emitter : public ModelVisitor {
public:
  /// A recording is needed for tensors that were made in it, whose entries are declared when used.
  explicit Emitter(mlir::MLIRContext *context, const ppl::detail::Recording *recording = nullptr);
  ~Emitter() override;

  /// Declares the entry, whether or not anything uses it.
  Tensor data(const std::string &key, const DataType &type) override;
  Tensor input(const std::string &name, const Tensor &placeholder) override;
  Tensor site(const Site &site) override;
  void check(const Check &check) override;
  void assume(const Assumption &assumption) override;
  void output(const std::string &name, const Tensor &value) override;
  /// Goes through output(), which a pass may override, and keeps the names.
  void namedOutput(const Output &named) final;
  void objective(const Tensor &value) override;
  void enterScan(const Scan &scan) override;
  std::vector<Tensor> exitScan(const Scan &scan) override;

  /// Those of the scans that are open, outermost first.
  const std::vector<ppl::detail::Loop> &loops() const { return loops_; }

  /// For a pass that hands scales and masks on without computing with them.
  void takeOpenRanks() { takesOpenRanks_ = true; }

  mlir::Value emit(const Tensor &tensor);

  /// Replaces the body of a `ppl.model` by what has been written.
  void moveInto(mlir::Operation *model);

private:
  std::unique_ptr<mlir::Block> body_;
  std::unique_ptr<ValueEmitter> values_;
  std::vector<ppl::detail::Loop> loops_;
  StepNames outputNames_;
  bool takesOpenRanks_ = false;
};

/// Adds an empty `ppl.model` at the start of a module.
mlir::Operation *createModel(mlir::Operation *module, const std::string &name, bool atBind = false);

} // namespace ppl::ir
