//   %x = ppl.data "x" : tensor<?xf64>    =>    %x = ppl.data "x" : tensor<8xf64>

#include "Dialect/PPL/Transforms/Rewrite.h"
#include "Tensor/Graph.h"

#include <unordered_map>

namespace ppl::ir {

#define GEN_PASS_DEF_SPECIALIZE
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

class Specializer : public Emitter {
public:
  Specializer(mlir::MLIRContext *context, const Data &data) : Emitter(context), data_(data) {}

  Tensor data(const std::string &key, const DataType &type) override {
    Tensor value = conform(key, data_[key], type);
    Tensor leaf = Emitter::data(key, {type.dtype, value.shape().peek()});
    values_[core::rawNode(leaf)] = value;
    return leaf;
  }

  Size size(const Tensor &scalar) override {
    if (!Size(scalar).isSymbolic())
      return scalar;
    auto [entry, isNew] = sizes_.try_emplace(core::rawNode(scalar));
    if (isNew) {
      entry->second = evaluate(scalar);
      Emitter::assume({scalar, entry->second, core::LocationScope::current()});
    }
    return entry->second;
  }

  void assume(const Assumption &assumption) override {
    assumption.enforce(evaluate(assumption.value));
    if (assumption.value.isTracked())
      Emitter::assume(assumption);
  }

private:
  Tensor evaluate(const Tensor &tensor) {
    return core::evaluate({&tensor, 1},
                          [&](const Tensor &leaf) { return values_.at(core::rawNode(leaf)); })[0];
  }

  const Data &data_;
  /// The emitter keeps these nodes alive.
  std::unordered_map<const core::Node *, Tensor> values_;
  std::unordered_map<const core::Node *, Tensor> sizes_;
};

struct SpecializePass : impl::SpecializeBase<SpecializePass> {
  using Base::Base;

  void runOnOperation() override {
    Data all;
    auto load = [&] { all = withFiles(given, *files); };
    if (mlir::failed(reportErrors(getOperation(), load)) ||
        mlir::failed(rewriteModels<Specializer>(getOperation(), all)))
      signalPassFailure();
  }

  Data given;
};

} // namespace

std::unique_ptr<mlir::Pass> createSpecialize(Data data) {
  auto pass = std::make_unique<SpecializePass>();
  pass->given = std::move(data);
  return pass;
}

} // namespace ppl::ir
