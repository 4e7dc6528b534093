#include "Codegen/Math/InlineMath.h"

#include "Codegen/Math/Expansion.h"
#include "Codegen/Math/Formulas.h"

#include "mlir/IR/ValueRange.h"

namespace ppl::codegen {
namespace {

math::Real expand(MathFunction function, math::Real x, math::Real last, int64_t order) {
  switch (function) {
  case MathFunction::Exp:
    return math::exp(x);
  case MathFunction::Expm1:
    return math::expm1(x);
  case MathFunction::Log:
    return math::log(x);
  case MathFunction::Log1p:
    return math::log1p(x);
  case MathFunction::Sigmoid:
    return math::sigmoid(x);
  case MathFunction::Softplus:
    return math::softplus(x);
  case MathFunction::Tanh:
    return math::tanh(x);
  case MathFunction::Sin:
    return math::sin(x);
  case MathFunction::Cos:
    return math::cos(x);
  case MathFunction::Erf:
    return math::erf(x);
  case MathFunction::Erfc:
    return math::erfc(x);
  case MathFunction::LogNdtr:
    return math::logNdtr(x);
  case MathFunction::LogNdtrSlope:
    return math::logNdtrSlope(x);
  case MathFunction::Lgamma:
    return math::lgamma(x);
  case MathFunction::Digamma:
    return math::digamma(x);
  case MathFunction::Polygamma:
    return math::polygamma(order, x);
  case MathFunction::Pow:
    return math::pow(x, last);
  }
  llvm_unreachable("every MathFunction has a case");
}

} // namespace

mlir::Value expandMath(mlir::OpBuilder &builder, mlir::Location location, MathFunction function,
                       mlir::ValueRange operands, MathTarget target, int64_t order) {
  math::Expansion expansion{builder, location, operands.front().getType(), target};
  return expansion.unwrap(
      expand(function, expansion.wrap(operands.front()), expansion.wrap(operands.back()), order));
}

} // namespace ppl::codegen
