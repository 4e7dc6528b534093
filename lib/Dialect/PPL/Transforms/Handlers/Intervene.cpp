//   %x = ppl.sample "x" from %d; use(%x)    =>    %x = ppl.sample "x" from %d; use(%value)

#include "Dialect/PPL/Transforms/Handlers/HandlerPass.h"

namespace ppl::ir {

#define GEN_PASS_DEF_INTERVENE
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

class IntervenePass : public HandlerPass<impl::InterveneBase<IntervenePass>> {
public:
  using HandlerPass::HandlerPass;

private:
  std::string findMisuse() const override {
    return strict && sites.empty() ? "needs sites=NAME" : "";
  }

  void apply(ModelOp model) override {
    NamedEntries entries(model, *sites);
    for (mlir::Operation *site : sitesOf(model)) {
      if (!llvm::isa<SampleOp, DeterministicOp>(site))
        continue;
      mlir::Value result = site->getResult(0);
      if (mlir::Value value =
              valueFor(site, llvm::cast<mlir::RankedTensorType>(result.getType()), entries))
        result.replaceAllUsesWith(value);
    }
    if (strict)
      entries.requireAllUsed();
  }
};

} // namespace
} // namespace ppl::ir
