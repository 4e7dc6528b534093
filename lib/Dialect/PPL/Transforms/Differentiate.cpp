//   ppl.objective %y    =>    ppl.objective %y
//                             ppl.output "x" (d%y / d%x)

#include "Dialect/PPL/Transforms/Rewrite.h"
#include "ppl/Tensor/Grad.h"

namespace ppl::ir {

namespace {

class Differentiator : public FunctionEmitter {
public:
  Differentiator(mlir::MLIRContext *context, std::vector<std::string> wrt)
      : FunctionEmitter(context), wrt_(std::move(wrt)) {}

  Tensor input(const std::string &name, const Tensor &placeholder) override {
    if (placeholder.dtype() == DType::Real && (wrt_.empty() || llvm::is_contained(wrt_, name))) {
      names_.push_back(name);
      inputs_.push_back(placeholder);
    }
    return Emitter::input(name, placeholder);
  }

  void objective(const Tensor &value) override {
    objective_ = value;
    Emitter::objective(value);
  }

  void finish() override {
    if (!objective_.defined())
      throw Error(ErrorKind::BadProgram, "the model has no objective; run --ppl-sum-factors first");
    for (const std::string &name : wrt_)
      if (!llvm::is_contained(names_, name))
        throw Error(ErrorKind::MissingKey, "the model has no real input '" + name + "'");
    std::vector<Tensor> gradients = grad(objective_, inputs_);
    for (size_t i = 0; i < names_.size(); ++i)
      output(names_[i], gradients[i]);
  }

private:
  std::vector<std::string> wrt_;
  std::vector<std::string> names_;
  std::vector<Tensor> inputs_;
  Tensor objective_;
};

} // namespace

#define GEN_PASS_DEF_DIFFERENTIATE
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

struct DifferentiatePass : impl::DifferentiateBase<DifferentiatePass> {
  using Base::Base;

  void runOnOperation() override {
    if (mlir::failed(rewriteModels<Differentiator>(
            getOperation(), std::vector<std::string>(wrt.begin(), wrt.end()))))
      signalPassFailure();
  }
};

} // namespace
} // namespace ppl::ir
