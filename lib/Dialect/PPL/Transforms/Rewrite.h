#pragma once

// What the passes share: running on each model of a module.

#include "Bridge/Emitter.h"
#include "Dialect/PPL/IR/Interpreter.h"
#include "Dialect/PPL/Transforms/Passes.h"

namespace ppl::ir {

/// Calls `rewrite` on each `ppl.model` that is not `at_bind`, and reports what it throws. It is an
/// error if there is none.
inline mlir::LogicalResult forEachModel(mlir::ModuleOp module,
                                        llvm::function_ref<void(mlir::Operation *)> rewrite) {
  llvm::SmallVector<mlir::Operation *> models;
  for (mlir::Operation &op : *module.getBody())
    if (op.getName().getStringRef() == "ppl.model" && !op.hasAttr("at_bind"))
      models.push_back(&op);
  if (models.empty())
    return mlir::emitError(module.getLoc(), "there is no ppl.model to work on");
  for (mlir::Operation *model : models)
    if (mlir::failed(reportErrors(model, [&] { rewrite(model); })))
      return mlir::failure();
  return mlir::success();
}

/// Replaces each model by what a new Rewriter, which is an Emitter, writes when it is shown the
/// old.
template <class Rewriter, class... Arguments>
mlir::LogicalResult rewriteModels(mlir::ModuleOp module, const Arguments &...arguments) {
  return forEachModel(module, [&](mlir::Operation *model) {
    Rewriter rewriter(module.getContext(), arguments...);
    interpret(model, rewriter);
    rewriter.moveInto(model);
  });
}

/// Whether there is an op inside, at any depth, that passes a test.
inline bool holdsOp(mlir::Operation *root, llvm::function_ref<bool(mlir::Operation *)> test) {
  return root->walk([&](mlir::Operation *op) { return mlir::WalkResult(mlir::failure(test(op))); })
      .wasInterrupted();
}

/// An Emitter for the passes that need static or declared sizes, and neither sites nor scans.
class FunctionEmitter : public Emitter {
public:
  using Emitter::Emitter;

  Tensor data(const std::string &key, const DataType &type) override {
    return Emitter::data(key, requireDeclared(type));
  }
  Size size(const Tensor &scalar) override { return requireDeclared(scalar); }
  Tensor site(const Site &) override { rejectSite(); }
  void enterScan(const Scan &) override { rejectScan(); }
};

} // namespace ppl::ir
