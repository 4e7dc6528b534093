#include "Bridge/Emitter.h"

#include "Bridge/ValueEmitter.h"
#include "Dialect/PPL/IR/Ops.h"
#include "Tensor/Node.h"

namespace ppl::ir {

using mlir::Value;

namespace {

/// A site's distribution without the expansion that its plates will redo.
Distribution withoutPlates(const Site &site) {
  if (Description description = site.fn.describe(); description.name == "Expanded") {
    const auto &base = std::get<Distribution>(description.arguments.front().value);
    if (core::compatible(site.withPlates(base.batchShape()), site.fn.batchShape()))
      return base;
  }
  return site.fn;
}

} // namespace

Emitter::Emitter(mlir::MLIRContext *context, const core::Recording *recording)
    : body_(std::make_unique<mlir::Block>()),
      values_(std::make_unique<ValueEmitter>(context, body_.get(), recording)) {}

Emitter::~Emitter() = default;

Value Emitter::emit(const Tensor &tensor) { return values_->emit(tensor); }

Tensor Emitter::data(const std::string &key, const DataType &type) {
  if (!type.sizes)
    throw Error(ErrorKind::BadProgram,
                "the rank of '" + key + "' is open; run --ppl-specialize with the data first");
  Tensor leaf = ModelVisitor::data(key, type);
  values_->declareData(leaf);
  return leaf;
}

Tensor Emitter::input(const std::string &name, const Tensor &placeholder) {
  llvm::SmallVector<Value> sizes = values_->emit(placeholder.shape()).operands;
  values_->bind(placeholder, InputOp::create(values_->builder(), values_->locate(),
                                             values_->typeOf(placeholder), name, sizes));
  return placeholder;
}

Tensor Emitter::site(const Site &site) {
  core::LocationScope scope(site.location);
  mlir::OpBuilder &builder = values_->builder();
  mlir::Location location = values_->locate();
  llvm::SmallVector<Value> plates = values_->emit(site.plates);
  Value own = emit(site.own);
  Value dist = site.kind == Site::Kind::Sample ? values_->emit(withoutPlates(site)) : Value();
  Value given = emit(site.given);
  llvm::SmallVector<Value> scales = values_->emit(site.scales);
  llvm::SmallVector<Value> masks = values_->emit(site.masks);
  mlir::Type type = site.result.defined() ? values_->typeOf(site.result) : mlir::Type();

  Value result;
  switch (site.kind) {
  case Site::Kind::Factor:
    FactorOp::create(builder, location, site.name, own, plates, scales, masks, site.unexpanded,
                     site.widens);
    return {};
  case Site::Kind::Sample:
    result =
        SampleOp::create(builder, location, type, site.name, dist, site.observed ? given : Value(),
                         site.observed ? Value() : given, site.exact, site.trusted, plates, scales,
                         masks, site.unexpanded, site.widens);
    break;
  case Site::Kind::Deterministic:
    result = DeterministicOp::create(builder, location, type, site.name, given ? given : own,
                                     given ? own : Value(), plates);
    break;
  case Site::Kind::Param:
    result = ParamOp::create(builder, location, type, site.name, own, values_->emit(*site.support),
                             given);
    break;
  }
  values_->bind(site.result, result);
  return site.result;
}

void Emitter::check(const Check &check) {
  core::LocationScope scope(check.location);
  mlir::OpBuilder &builder = values_->builder();
  Value value = emit(check.value);
  Value holds = emit(check.holds);
  CheckOp::create(builder, values_->locate(), holds, value, checkKeyword(check.kind),
                  check.statement, check.site.empty() ? nullptr : builder.getStringAttr(check.site),
                  check.eventRank);
}

void Emitter::assume(const Assumption &assumption) {
  core::LocationScope scope(assumption.location);
  mlir::OpBuilder &builder = values_->builder();
  AssumeOp::create(builder, values_->locate(), emit(assumption.value),
                   toAttribute(builder.getContext(), assumption.expected));
}

void Emitter::output(const std::string &name, const Tensor &value) {
  OutputOp::create(values_->builder(), values_->locate(), name, emit(value));
}

void Emitter::objective(const Tensor &value) {
  ObjectiveOp::create(values_->builder(), values_->locate(), emit(value));
}

void Emitter::moveInto(mlir::Operation *model) {
  mlir::Block &body = model->getRegion(0).front();
  body.clear();
  body.getOperations().splice(body.end(), body_->getOperations());
}

mlir::Operation *createModel(mlir::Operation *module, const std::string &name, bool atBind) {
  auto builder = mlir::OpBuilder::atBlockBegin(&module->getRegion(0).front());
  auto model =
      ModelOp::create(builder, builder.getUnknownLoc(), name, ModelOp::currentVersion, atBind);
  model.getBodyRegion().emplaceBlock();
  return model;
}

} // namespace ppl::ir
