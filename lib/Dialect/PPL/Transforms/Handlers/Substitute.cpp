//   %p = ppl.param "p" (%own)    =>    %p = ppl.param "p" (%own) replayed(%value)

#include "Dialect/PPL/Transforms/Handlers/HandlerPass.h"

namespace ppl::ir {

#define GEN_PASS_DEF_SUBSTITUTE
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

class SubstitutePass : public HandlerPass<impl::SubstituteBase<SubstitutePass>> {
public:
  using HandlerPass::HandlerPass;

private:
  std::string findMisuse() const override {
    return strict && params.empty() ? "needs params=NAME" : "";
  }

  void apply(ModelOp model) override {
    NamedEntries entries(model, *params);
    replaySites(
        model, [](llvm::StringRef, mlir::RankedTensorType) { return mlir::Value(); }, entries);
    if (strict)
      entries.requireAllUsed();
  }
};

} // namespace
} // namespace ppl::ir
