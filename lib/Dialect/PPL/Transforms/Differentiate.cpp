//   ppl.objective %y    =>    ppl.objective %y
//                             ppl.output "x" (d%y / d%x)
//
// or, for a product with the Hessian,
//
//   ppl.objective %y    =>    ppl.objective %y
//                             %v = ppl.input "x.direction"
//                             ppl.output "x" (d²%y / d%x² · %v)

#include "Dialect/PPL/Transforms/CheapForms.h"
#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Rewrite.h"
#include "Dialect/PPL/Transforms/Sums/LinearSpace.h"
#include "Tensor/Derivatives/Adjoint.h"
#include "Tensor/Derivatives/Plain.h"
#include "Tensor/Regions/Body.h"
#include "ppl/Tensor/Elementwise.h"
#include "ppl/Tensor/Grad.h"
#include "ppl/Tensor/Shaping.h"

namespace ppl::ir {

namespace {

using namespace patterns;

/// Removes each detach(). It has shaped the gradient, but what it holds still moves with the
/// inputs. One stays under a primitive that has a derivative of its own for that value.
class Reattacher : public core::GraphRewriter {
  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override {
    const core::Node &node = *rawNode(tensor);
    if (node.op == Op::Detach)
      return operands[0];
    if (node.op->has(core::IsFirstOperand)) {
      for (size_t i = 0; i < operands.size(); ++i)
        if (is(node.operands[i], Op::Detach))
          operands[i] = node.operands[i];
    } else if (node.body && !node.body->foreign) {
      auto body = std::make_shared<core::Body>(*node.body);
      Reattacher inside;
      for (const Tensor &parameter : body->parameters)
        inside.replace(parameter, parameter);
      for (Tensor &result : body->results)
        result = inside(result);
      return core::apply(node.op, std::move(operands), node.attributes, std::move(body));
    }
    return withOperands(tensor, std::move(operands));
  }
};

class Differentiator : public FunctionEmitter {
public:
  Differentiator(mlir::MLIRContext *context, std::vector<std::string> wrt, bool hessian, bool plain)
      : FunctionEmitter(context), wrt_(std::move(wrt)), hessian_(hessian),
        plain_(plain && !hessian) {}

  Tensor input(const std::string &name, const Tensor &placeholder) override {
    if (placeholder.dtype() == DType::Real && (wrt_.empty() || llvm::is_contained(wrt_, name))) {
      if (const int64_t count = core::peekCount(placeholder.shape());
          count > 0 && (!smallest_ || count < core::peekCount(inputs_[*smallest_].shape())))
        smallest_ = inputs_.size();
      names_.push_back(name);
      inputs_.push_back(placeholder);
      cheapen_.addVariable(placeholder);
    }
    return Emitter::input(name, placeholder);
  }

  // These wait, so that their uses of a value do not decide its form.
  void check(const Check &condition) override {
    if (plain_ && core::dependsOnLatent(condition.holds))
      checks_.push_back(condition);
    else
      Emitter::check(condition);
  }

  void output(const std::string &name, const Tensor &value) override {
    Emitter::output(name, inPlainForm(value));
  }

  void objective(const Tensor &value) override { objective_ = inPlainForm(value); }

  void finish() override {
    if (!objective_.defined())
      throw Error(ErrorKind::BadProgram, "the model has no objective; run --ppl-sum-factors first");
    for (const std::string &name : wrt_)
      if (!llvm::is_contained(names_, name))
        throw Error(ErrorKind::MissingKey, "the model has no real input '" + name + "'");
    // A finite objective with a gradient that is not finite calls for the careful code.
    const Tensor &isExact = linear_.isExact();
    Emitter::objective(isExact.defined() ? where(isExact, objective_, 0.0) : objective_);
    for (Check &condition : checks_) {
      condition.holds = cheapen_(condition.holds);
      condition.value = cheapen_(condition.value);
      Emitter::check(condition);
    }
    std::vector<Tensor> gradients = gradientsOfObjective();
    if (isExact.defined())
      gradients[*smallest_] = where(isExact, gradients[*smallest_], NAN);
    if (hessian_)
      gradients = alongNewInputs(std::move(gradients));
    for (size_t i = 0; i < names_.size(); ++i)
      Emitter::output(names_[i], gradients[i]);
  }

private:
  Tensor inPlainForm(const Tensor &x) {
    return plain_ ? cheapen_.ofResult(smallest_ ? linear_(x) : x) : x;
  }

  std::vector<Tensor> gradientsOfObjective() const {
    const core::derivatives::Plain scope(plain_);
    return grad(objective_, inputs_);
  }

  /// The forward derivatives of some tensors, as the inputs move in directions that are inputs too.
  std::vector<Tensor> alongNewInputs(std::vector<Tensor> values) {
    std::vector<Tensor> directions;
    for (auto [name, x] : llvm::zip(names_, inputs_))
      directions.push_back(
          Emitter::input(name + ".direction", core::makePlaceholder(DType::Real, x.shape())));
    Reattacher reattach;
    for (Tensor &value : values)
      value = reattach(value);
    std::vector<Tensor> tangents = core::derivatives::pushForward(values, inputs_, directions);
    for (auto [tangent, value] : llvm::zip(tangents, values))
      if (!tangent.defined())
        tangent = zeros(value.shape());
    return tangents;
  }

  std::vector<std::string> wrt_;
  bool hessian_, plain_;
  std::vector<std::string> names_;
  std::vector<Tensor> inputs_;
  Tensor objective_;
  std::vector<Check> checks_;
  CheapForms cheapen_;
  LinearSpace linear_;
  /// The input with the fewest elements, of those that have any.
  std::optional<size_t> smallest_;
};

} // namespace

#define GEN_PASS_DEF_DIFFERENTIATE
#include "Dialect/PPL/Transforms/Passes.h.inc"

namespace {

struct DifferentiatePass : impl::DifferentiateBase<DifferentiatePass> {
  using Base::Base;

  void runOnOperation() override {
    if (mlir::failed(rewriteModels<Differentiator>(getOperation(),
                                                   std::vector<std::string>(wrt.begin(), wrt.end()),
                                                   hessian.getValue(), plain.getValue())))
      signalPassFailure();
  }
};

} // namespace
} // namespace ppl::ir
