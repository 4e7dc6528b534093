#pragma once

#include "JIT/Pipeline.h"
#include "Tensor/Graph/Recording.h"
#include "ppl/JIT/Program.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace ppl::detail {

/// One module in a context of its own, on one thread. MLIR's diagnostics come out of it as Errors.
class Session {
public:
  /// With an empty module.
  Session();
  explicit Session(const Program &program);
  Session(const Session &) = delete;
  Session &operator=(const Session &) = delete;

  mlir::MLIRContext *context() { return &context_; }
  mlir::ModuleOp module() { return *module_; }
  /// The one `ppl.model` of the module that is, or is not, `at_bind`.
  mlir::Operation *model(bool atBind = false);
  /// The same, for a module that comes from a user and must hold nothing else.
  mlir::Operation *onlyModel();

  /// Replaces the module by text or bytecode, which is verified.
  void parse(std::string_view text, const std::string &source);
  /// Another program, in this context.
  mlir::OwningOpRef<mlir::ModuleOp> read(const Program &program);
  void verify();
  void run(const PipelineOptions &options, Stage from, Stage to);
  void run(std::unique_ptr<mlir::Pass> pass);
  /// See Program::run().
  void run(std::string_view pipeline);
  Program save();

  /// Throws unless the process has the memory for a step of work on the module.
  void requireRoom();
  /// If something has failed, throws the first diagnostic, or what a user's function has thrown.
  void check(mlir::LogicalResult result);

private:
  mlir::OwningOpRef<mlir::ModuleOp> read(std::string_view text, const std::string &source);

  /// Tensors made here belong to no model that may be being traced.
  Recording::Pause pause_;
  mlir::MLIRContext context_;
  mlir::OwningOpRef<mlir::ModuleOp> module_;
  std::optional<Error> firstError_;
};

} // namespace ppl::detail
