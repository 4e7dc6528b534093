//   %x = ppl.data "x" : tensor<?xf64>    =>    %x = ppl.data "x" : tensor<8xf64>

#include "Dialect/PPL/Transforms/Lengths/Lengths.h"
#include "Dialect/PPL/Transforms/Rewrite.h"
#include "Tensor/Graph/Walks.h"

#include <unordered_map>

namespace ppl::ir {

#define GEN_PASS_DEF_SPECIALIZE
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

class Specializer : public Emitter {
public:
  /// Without `lengths`, every size is fixed.
  Specializer(mlir::MLIRContext *context, const Data &data, Lengths *lengths)
      : Emitter(context), data_(data), lengths_(lengths) {}

  Tensor data(const std::string &key, const DataType &type) override {
    Tensor value = conform(key, data_[key], type);
    std::vector<int64_t> sizes = value.shape().peek();
    if (lengths_)
      for (auto [size, extent] : llvm::zip(sizes, lengths_->nextEntry()))
        size = extent.isStatic() ? size : Size::unknown;
    Tensor leaf = Emitter::data(key, {type.dtype, sizes});
    values_[core::rawNode(leaf)] = value;
    for (auto [own, given] : llvm::zip(leaf.shape(), value.shape()))
      if (own.isSymbolic())
        values_[core::rawNode(own)] = given;
    return leaf;
  }

  Size size(const Tensor &scalar) override {
    if ((lengths_ && !lengths_->nextSize().isStatic()) || !Size(scalar).isSymbolic())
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
  Lengths *lengths_;
  /// The emitter keeps these nodes alive.
  std::unordered_map<const core::Node *, Tensor> values_;
  std::unordered_map<const core::Node *, Tensor> sizes_;
};

struct SpecializePass : impl::SpecializeBase<SpecializePass> {
  using Base::Base;

  void runOnOperation() override {
    Data all;
    auto load = [&] { all = withFiles(given, *files); };
    auto specialize = [&](mlir::Operation *model) {
      std::optional<Lengths> lengths;
      if (ModelVisitor plain; open != OpenLengths::None)
        lengths.emplace(model, all, open == OpenLengths::Major, plain).noteFixings(model);
      Specializer specializer(&getContext(), all, lengths ? &*lengths : nullptr);
      interpret(model, specializer);
      specializer.moveInto(model);
    };
    if (mlir::failed(reportErrors(getOperation(), load)) ||
        mlir::failed(forEachModel(getOperation(), specialize)))
      signalPassFailure();
  }

  Data given;
};

} // namespace

std::unique_ptr<mlir::Pass> createSpecialize(Data data, OpenLengths open) {
  auto pass = std::make_unique<SpecializePass>(SpecializeOptions{.open = open});
  pass->given = std::move(data);
  return pass;
}

} // namespace ppl::ir
