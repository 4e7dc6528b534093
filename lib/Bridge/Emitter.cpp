#include "Bridge/Emitter.h"

#include "Bridge/ValueEmitter.h"
#include "Dialect/PPL/IR/Ops.h"
#include "Distributions/Traced.h"
#include "Tensor/Graph/Node.h"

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

mlir::ArrayAttr listOf(mlir::Builder &builder, const StepNames &names) {
  return names ? builder.getStrArrayAttr(llvm::to_vector_of<llvm::StringRef>(*names)) : nullptr;
}

} // namespace

Emitter::Emitter(mlir::MLIRContext *context, const core::Recording *recording)
    : body_(std::make_unique<mlir::Block>()),
      values_(std::make_unique<ValueEmitter>(context, body_.get(), recording)) {}

Emitter::~Emitter() = default;

Value Emitter::emit(const Tensor &tensor) { return values_->emit(tensor); }

Tensor Emitter::data(const std::string &key, const DataType &type) {
  if (!type.sizes && !takesOpenRanks_)
    throw Error(ErrorKind::BadProgram,
                "the rank of '" + key + "' is open; run --ppl-specialize with the data first");
  Tensor leaf = ModelVisitor::data(key, type);
  values_->declareData(leaf, type.sizes.has_value());
  return leaf;
}

Tensor Emitter::input(const std::string &name, const Tensor &placeholder) {
  llvm::SmallVector<Value> sizes = values_->emit(placeholder.shape()).operands;
  auto op = InputOp::create(values_->builder(), values_->locate(), values_->typeOf(placeholder),
                            name, sizes);
  values_->hoist(op);
  values_->bind(placeholder, op);
  return placeholder;
}

Tensor Emitter::site(const Site &site) {
  core::LocationScope scope(site.location);
  mlir::OpBuilder &builder = values_->builder();
  mlir::Location location = values_->locate();
  llvm::SmallVector<Value> plates = values_->emit(site.plates);
  Value own = emit(site.own);
  Value dist =
      site.kind == Site::Kind::Sample ? values_->emit(core::traced(withoutPlates(site))) : Value();
  Value given = emit(site.given);
  llvm::SmallVector<Value> scales = values_->emit(site.scales);
  llvm::SmallVector<Value> masks = values_->emit(site.masks);
  mlir::Type type = site.result.defined() ? values_->typeOf(site.result) : mlir::Type();

  mlir::ArrayAttr names = listOf(builder, site.stepNames);

  Value result;
  switch (site.kind) {
  case Site::Kind::Factor:
    FactorOp::create(builder, location, site.name, own, plates, scales, masks, site.unexpanded,
                     site.widens, site.subtracted, names);
    return {};
  case Site::Kind::Sample:
    result = SampleOp::create(builder, location, type, site.name, dist,
                              site.observed ? given : Value(), site.observed ? Value() : given,
                              site.exact, site.trusted, site.enumerate, plates, scales, masks,
                              site.unexpanded, site.widens, site.subtracted, names);
    break;
  case Site::Kind::Deterministic:
    result = DeterministicOp::create(builder, location, type, site.name, given ? given : own,
                                     given ? own : Value(), plates, names, site.unobserved);
    break;
  case Site::Kind::Param:
    result = ParamOp::create(builder, location, type, site.name, own,
                             values_->emit(core::traced(*site.support, site.own.shape())), given,
                             scales, masks);
    values_->hoist(result.getDefiningOp());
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
                  check.eventRank, listOf(builder, check.stepNames));
}

void Emitter::assume(const Assumption &assumption) {
  core::LocationScope scope(assumption.location);
  mlir::OpBuilder &builder = values_->builder();
  values_->hoist(AssumeOp::create(builder, values_->locate(), emit(assumption.value),
                                  toAttribute(builder.getContext(), assumption.expected)));
}

void Emitter::output(const std::string &name, const Tensor &value) {
  OutputOp::create(values_->builder(), values_->locate(), name, emit(value),
                   listOf(values_->builder(), std::exchange(outputNames_, nullptr)));
}

void Emitter::namedOutput(const Output &named) {
  outputNames_ = named.stepNames;
  output(named.name, named.value);
}

void Emitter::enterScan(const Scan &scan) {
  core::LocationScope scope(scan.location);
  std::vector<Tensor> arguments{scan.loop.index};
  values_->emit(Shape{scan.loop.length});
  for (const core::Carry &carry : scan.loop.carries) {
    emit(carry.init);
    arguments.push_back(carry.previous);
  }
  values_->openBlock(arguments);
  loops_.push_back(scan.loop);
}

std::vector<Tensor> Emitter::exitScan(const Scan &scan) {
  core::LocationScope scope(scan.location);
  llvm::SmallVector<Value> inits;
  llvm::SmallVector<Value> next;
  for (const core::Carry &carry : scan.loop.carries) {
    inits.push_back(emit(carry.init));
    next.push_back(emit(carry.next));
  }
  llvm::SmallVector<Value> outputs = values_->emit(scan.outputs);
  YieldOp::create(values_->builder(), values_->locate(), next, outputs);
  std::unique_ptr<mlir::Block> body = values_->closeBlock();
  loops_.pop_back();

  llvm::SmallVector<mlir::Type> types;
  for (const Tensor &result : scan.results)
    types.push_back(values_->typeOf(result));
  ValueEmitter::Sizes length = values_->emit(Shape{scan.loop.length});
  auto op = ScanOp::create(values_->builder(), values_->locate(), types, length.operands,
                           length.numbers, inits);
  op.getBodyRegion().push_back(body.release());
  for (auto [result, value] : llvm::zip(scan.results, op.getResults()))
    values_->bind(result, value);
  return scan.results;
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
