#pragma once

// What the passes for handlers share: their options, and values that come from the data by key.

#include "Dialect/PPL/Transforms/Handlers/Handlers.h"
#include "Dialect/PPL/Transforms/Rewrite.h"

#include "llvm/ADT/StringMap.h"

namespace ppl::ir {

/// Throws if a later pass has been at the model. A handler would then miss the sites that are gone,
/// and would change or strand the log Jacobians.
void requireUnlowered(ModelOp model);

template <class Generated>
class HandlerPass : public Generated {
public:
  using Generated::Generated;

  mlir::LogicalResult
  initializeOptions(llvm::StringRef options,
                    llvm::function_ref<mlir::LogicalResult(const llvm::Twine &)> fail) final {
    if (mlir::failed(Generated::initializeOptions(options, fail)))
      return mlir::failure();
    std::string misuse = findMisuse();
    return misuse.empty() ? mlir::success() : fail("--" + this->getArgument() + " " + misuse);
  }

  void runOnOperation() final {
    auto rewrite = [&](mlir::Operation *op) {
      requireUnlowered(llvm::cast<ModelOp>(op));
      apply(llvm::cast<ModelOp>(op));
    };
    if (mlir::failed(forEachModel(this->getOperation(), rewrite)))
      this->signalPassFailure();
  }

private:
  /// What is wrong with the options, in words that follow the pass's flag; empty if nothing is.
  virtual std::string findMisuse() const = 0;
  /// Rewrites one model. It may throw an Error, which becomes a diagnostic.
  virtual void apply(ModelOp model) = 0;
};

/// The number in an option, or NaN if there is none. Options of type double would follow the
/// locale.
double parseReal(llvm::StringRef text);

/// Writes a model again, with each site replaced by what `rewrite` emits. That returns what the
/// site's users get, which may have another shape only if there are none.
void rewriteSites(ModelOp model, llvm::function_ref<Tensor(Emitter &, const Site &)> rewrite);

/// Throws ErrorKind::UnknownSite unless each name is that of a site which passes the test.
void requireSites(ModelOp model, llvm::ArrayRef<std::string> names, llvm::StringRef what,
                  llvm::function_ref<bool(mlir::Operation *)> test);

/// An entry of the data, declared at the start of the model unless it is already.
mlir::Value declareData(ModelOp model, llvm::StringRef key, mlir::Type type);
/// As above, for an entry whose rank is left open.
mlir::Value declareData(ModelOp model, llvm::StringRef key, DType dtype);
mlir::Value declareConstant(ModelOp model, const Tensor &value);

/// The list in a pass's option, `y,z=key`, as a ValueSource.
class NamedEntries {
public:
  /// Throws if a site is given two keys.
  NamedEntries(ModelOp model, llvm::ArrayRef<std::string> list);

  mlir::Value operator()(llvm::StringRef site, mlir::RankedTensorType type);

  /// Once the handler has run, throws ErrorKind::UnknownSite for a name that it did not ask for.
  void requireAllUsed() const;

private:
  ModelOp model_;
  llvm::StringMap<mlir::Operation *> sites_;
  llvm::StringMap<std::string> keys_;
  std::vector<std::string> unused_;
};

} // namespace ppl::ir
