//   @m { lgamma(%y) * %u }    =>    @m_bind at_bind { ppl.output "0" lgamma(%y) }
//                                   @m { (ppl.data "0") * %u }

#include "Dialect/PPL/Transforms/Rewrite.h"
#include "Tensor/Extent.h"
#include "Tensor/Graph/Primitive.h"
#include "Tensor/Graph/Walks.h"

#include "mlir/IR/SymbolTable.h"

namespace ppl::ir {

namespace {

class Splitter : public FunctionEmitter, core::GraphRewriter {
public:
  Splitter(mlir::MLIRContext *context, Emitter &atBind)
      : FunctionEmitter(context), atBind_(atBind) {}

  Tensor data(const std::string &key, const DataType &type) override {
    Tensor leaf = atBind_.data(key, requireDeclared(type));
    if (core::lengthSymbol(key) && type.dtype == DType::Int)
      atBind_.output(key, leaf);
    return leaf;
  }

  void check(const Check &condition) override {
    if (core::dependsOnLatent(condition.holds))
      throw Error(ErrorKind::BadProgram, "a check depends on an input; run --ppl-guard first");
    // The error can show only what is known at bind.
    Check known = condition;
    if (core::dependsOnLatent(condition.value)) {
      known.value = condition.holds;
      known.eventRank = 0;
    }
    atBind_.check(known);
  }

  void assume(const Assumption &assumption) override { atBind_.assume(assumption); }
  void output(const std::string &name, const Tensor &value) override {
    Emitter::output(name, (*this)(value));
  }
  void objective(const Tensor &value) override { Emitter::objective((*this)(value)); }

private:
  bool stopsAt(const core::Node &node) const override {
    return !(node.dependence & core::OnLatent) && node.op->kind != core::OpKind::View;
  }

  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override {
    if (!operands.empty())
      return core::reapply(core::nodeOf(tensor), std::move(operands));
    if (core::dependsOnLatent(tensor) || core::literalOf(tensor) || core::isExtent(tensor))
      return tensor;
    std::string key = std::to_string(prepared_++);
    atBind_.output(key, tensor);
    return Emitter::data(key, DataType::of(tensor.dtype(), tensor.shape()));
  }

  Emitter &atBind_;
  int prepared_ = 0;
};

} // namespace

#define GEN_PASS_DEF_SPLITDATA
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

struct SplitDataPass : impl::SplitDataBase<SplitDataPass> {
  using Base::Base;

  void runOnOperation() override {
    auto split = [&](mlir::Operation *model) {
      std::string name = mlir::SymbolTable::getSymbolName(model).str() + "_bind";
      if (getOperation().lookupSymbol(name))
        throw Error(ErrorKind::BadProgram,
                    "there is a @" + name + " already; run --ppl-split-data only once");
      Emitter atBind(&getContext());
      Splitter splitter(&getContext(), atBind);
      interpret(model, splitter);
      splitter.moveInto(model);
      mlir::Operation *bindModel = createModel(getOperation(), name, true);
      atBind.moveInto(bindModel);
      if (mlir::Attribute rewrites = model->removeAttr(rewritesAttribute))
        bindModel->setAttr(rewritesAttribute, rewrites);
    };
    if (mlir::failed(forEachModel(getOperation(), split)))
      signalPassFailure();
  }
};

} // namespace
} // namespace ppl::ir
