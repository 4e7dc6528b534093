//   %x = ppl.input "x"                        %z = ppl.input "x"
//   ppl.sample "x" from Normal(%m, %s)   =>   %h = ppl.input "curvature of x", %b = ... "slope of
//   x"
//                                             %w = %s / sqrt(1 + %h * %s^2)
//                                             %x = %m + %w * (%w * (%b - %h * %m) + %z)
//                                             ppl.sample "x" from Normal(%m, %s) replayed(%x)
//                                             ppl.factor "log Jacobian of the coordinates" (log %w)
//
// A latent that is integrated out has the same map, with its exact %h and %b, at %z = 0.

#include "Dialect/PPL/Transforms/Coordinates/Chart.h"
#include "Dialect/PPL/Transforms/Coordinates/Planner.h"
#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Rewrite.h"
#include "ppl/Tensor/Grad.h"
#include "ppl/Tensor/Operations.h"

#include "mlir/IR/Builders.h"

namespace ppl::ir {

#define GEN_PASS_DEF_CHOOSECOORDINATES
#define GEN_PASS_DEF_INTEGRATENORMALS
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

using core::TransportLayout;
using patterns::Substituter;

/// Writes one of the three functions of a Transport. It reads the model twice, with the same leaves
/// for the data: once to plan, and once more if the model itself is to be written out.
class TransportWriter : public Emitter {
public:
  TransportWriter(mlir::Operation *model, const Data &data, PlannerOptions options)
      : Emitter(model->getContext()), model_(model), joint_(model, *this), evidence_(data),
        blocks_(planBlocks(joint_, evidence_, options)), owners_(joint_.latents.size()) {
    for (const Block &block : blocks_) {
      layout_.notes.push_back(describeBlock(joint_, block));
      for (size_t latent : block.latents)
        owners_[latent] = &block;
      if (!block.isIntegrated)
        charts_.emplace_back(joint_, block);
    }
    layOut();
  }

  const TransportLayout &layout() const { return layout_; }

  Tensor data(const std::string &key, const DataType &type) override {
    Tensor &leaf = leaves_[{key, type.dtype}];
    if (!leaf.defined())
      leaf = Emitter::data(key, type);
    return leaf;
  }
  Tensor input(const std::string &, const Tensor &) override { return inputs_[inputsRead_++]; }
  void finish() override {
    Emitter::site({.kind = Site::Kind::Factor,
                   .name = "log Jacobian of the coordinates",
                   .own = logJacobian_});
  }

  /// Returns the names of the new coordinates.
  std::vector<std::string> write(TransportFunction function) {
    for (const Assumption &assumption : evidence_.assumptions)
      assume(assumption);
    if (function == TransportFunction::Survey)
      writeSurvey();
    else
      mapForward(function == TransportFunction::Restore);
    if (function == TransportFunction::Density)
      interpret(model_, *this);
    if (function == TransportFunction::Restore) {
      for (auto [input, value] : llvm::zip(joint_.inputs, inputs_))
        output(input.name, value);
      objective(logJacobian_);
    }
    moveInto(model_);
    std::vector<std::string> names;
    for (size_t latent : coordinates_)
      names.push_back(joint_.latents[latent].name);
    return names;
  }

private:
  Tensor declare(const std::string &name, const Shape &shape) {
    return Emitter::input(name, core::makePlaceholder(DType::Real, shape));
  }
  Shape shapeOf(size_t latent) const {
    return owners_[latent] ? owners_[latent]->shape(joint_) : joint_.latents[latent].value.shape();
  }
  const std::string &nameOf(const Block &block) const {
    return joint_.latents[block.latents.front()].name;
  }

  void layOut() {
    std::vector<size_t> firstCoordinates(owners_.size());
    for (auto [latent, owner] : llvm::enumerate(owners_)) {
      if (owner && owner->latents.front() != latent)
        continue;
      const bool isIntegrated = owner && owner->isIntegrated;
      if (!isIntegrated)
        coordinates_.push_back(latent);
      firstCoordinates[latent] = layout_.dimension;
      if (const int64_t size = core::peekCount(shapeOf(latent)); !owner && size <= widestDense)
        llvm::append_range(layout_.loose,
                           llvm::seq<size_t>(layout_.dimension, layout_.dimension + size));
      (isIntegrated ? layout_.integrated : layout_.dimension) += core::peekCount(shapeOf(latent));
    }
    for (auto [chart, block] : llvm::zip(charts_, blocks_)) {
      core::ChartLayout &own = layout_.charts.emplace_back(chart.layout());
      own.firstCoordinate = firstCoordinates[block.latents.front()];
      own.firstCoefficient = layout_.coefficients;
      own.firstReading = layout_.readings;
      layout_.coefficients = own.coefficientsEnd();
      layout_.readings = own.readingsEnd();
    }
  }

  void declareCoefficients() {
    for (const Chart &chart : charts_)
      for (const auto &[name, placeholder] : chart.coefficients())
        Emitter::input(name, placeholder);
  }

  /// Sets the model's inputs and the Jacobian. With noise, the integrated latents are drawn.
  void mapForward(bool withNoise) {
    Substituter resolve;
    std::vector<Tensor> values(owners_.size());
    for (size_t latent : coordinates_) {
      values[latent] = declare(joint_.latents[latent].name, shapeOf(latent));
      if (!owners_[latent])
        resolve.replace(joint_.latents[latent].value, values[latent]);
    }
    declareCoefficients();
    for (auto [number, block] : llvm::enumerate(blocks_)) {
      const Whitening map =
          block.isIntegrated ? conditionalOf(joint_, block) : charts_[number].whitening();
      Tensor z = values[block.latents.front()];
      if (const Shape shape = block.shape(joint_); block.isIntegrated) {
        z = withNoise ? declare("noise of " + nameOf(block), shape) : zeros(shape);
        logJacobian_ += 0.5 * std::log(2 * std::numbers::pi) * z.numel() +
                        (withNoise ? 0.5 * sum(square(z)) : 0.0);
      }
      Tensor x = resolve(map.forward(z));
      // The density is flat in x at its conditional mode, so no gradient need pass through it.
      if (block.isIntegrated && !withNoise)
        x = detach(x);
      logJacobian_ += resolve(map.logJacobian);
      for (auto [latent, part] : llvm::zip(block.latents, block.unpack(joint_, x)))
        resolve.replace(joint_.latents[latent].value, values[latent] = part);
    }
    for (const Joint::Input &input : joint_.inputs)
      inputs_.push_back(input.join(values));
  }

  void writeSurvey() {
    Substituter resolve;
    for (const Joint::Input &input : joint_.inputs) {
      const Tensor whole = declare(input.name, input.shape);
      for (auto [i, latent] : llvm::enumerate(input.latents)) {
        const Tensor &value = joint_.latents[latent].value;
        resolve.replace(value, input.part(whole, i, value.shape()));
      }
    }
    declareCoefficients();
    std::vector<Tensor> gradients(owners_.size());
    for (size_t latent : coordinates_) {
      const std::string &name = joint_.latents[latent].name;
      gradients[latent] = declare("gradient by " + name, shapeOf(latent));
      const Block *owner = owners_[latent];
      output(name, resolve(owner ? charts_[owner - blocks_.data()].whitening().inverse(
                                       owner->pack(joint_, owner->values(joint_)))
                                 : joint_.latents[latent].value));
    }
    for (auto [chart, block] : llvm::zip(charts_, blocks_))
      for (const auto &[name, value] : chart.readings(gradients[block.latents.front()]))
        output(name, resolve(value));
    objective(0.0);
  }

  mlir::Operation *model_;
  std::map<std::pair<std::string, DType>, Tensor> leaves_;
  Joint joint_;
  Evidence evidence_;
  /// Those with charts come first.
  std::vector<Block> blocks_;
  std::vector<Chart> charts_;
  /// For each latent, its block or null.
  std::vector<const Block *> owners_;
  /// The latents that name the new coordinates: those that stay, and the first of each chart.
  std::vector<size_t> coordinates_;
  TransportLayout layout_;
  std::vector<Tensor> inputs_;
  size_t inputsRead_ = 0;
  Tensor logJacobian_ = 0.0;
};

mlir::LogicalResult rewrite(mlir::ModuleOp module, const Data &data, PlannerOptions options,
                            TransportFunction function, TransportReport *report = nullptr) {
  return forEachModel(module, [&](mlir::Operation *model) {
    const core::Deferral deferral;
    TransportWriter writer(model, data, options);
    if (writer.layout().notes.empty())
      return;
    const std::vector<std::string> coordinates = writer.write(function);
    model->setAttr(coordinatesAttribute,
                   mlir::Builder(module).getStrArrayAttr(
                       llvm::to_vector_of<llvm::StringRef>(writer.layout().notes)));
    if (report)
      *report = {writer.layout(), coordinates};
  });
}

struct ChooseCoordinatesPass : impl::ChooseCoordinatesBase<ChooseCoordinatesPass> {
  using Base::Base;

  void runOnOperation() override {
    Data all;
    if (mlir::failed(reportErrors(getOperation(), [&] { all = withFiles(given, *files); })) ||
        mlir::failed(rewrite(getOperation(), all, {.integrate = integrate}, function, report)))
      signalPassFailure();
  }

  Data given;
  TransportReport *report = nullptr;
};

struct IntegrateNormalsPass : impl::IntegrateNormalsBase<IntegrateNormalsPass> {
  using Base::Base;

  void runOnOperation() override {
    Data all;
    if (mlir::failed(reportErrors(getOperation(), [&] { all = withFiles({}, *files); })) ||
        mlir::failed(rewrite(getOperation(), all, {.charts = false}, function)))
      signalPassFailure();
  }
};

} // namespace

std::unique_ptr<mlir::Pass> createChooseCoordinates(Data data, TransportFunction function,
                                                    TransportReport &report) {
  auto pass = std::make_unique<ChooseCoordinatesPass>(
      ChooseCoordinatesOptions{.integrate = true, .function = function});
  pass->given = std::move(data);
  pass->report = &report;
  return pass;
}

} // namespace ppl::ir
