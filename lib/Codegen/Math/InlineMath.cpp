#include "Codegen/Math/InlineMath.h"

#include "Codegen/Math/Expansion.h"
#include "Codegen/Math/Formulas.h"
#include "Dialect/PPL/IR/Conversions.h"
#include "Tensor/Graph/Primitive.h"

#include "mlir/IR/Builders.h"

#include <map>

namespace ppl::codegen {

using math::Real;
using Form = Real (*)(std::span<const Real>);

template <Real (*Function)(Real)>
static constexpr Form unary = [](std::span<const Real> x) { return Function(x[0]); };

/// By the name of the primitive. Null if there is none.
static Form inlineFormOf(std::string_view name) {
  static const std::map<std::string_view, Form> forms = {
      {"acos", unary<math::acos>},
      {"asin", unary<math::asin>},
      {"atan", unary<math::atan>},
      {"atan2", [](std::span<const Real> x) { return math::atan2(x[0], x[1]); }},
      {"cos", unary<math::cos>},
      {"cosh", unary<math::cosh>},
      {"digamma", unary<math::digamma>},
      {"erf", unary<math::erf>},
      {"erfc", unary<math::erfc>},
      {"exp", unary<math::exp>},
      {"expm1", unary<math::expm1>},
      {"gaussian", unary<math::gaussian>},
      {"lgamma", unary<math::lgamma>},
      {"log", unary<math::log>},
      {"log1p", unary<math::log1p>},
      {"log_ndtr", unary<math::logNdtr>},
      {"log_ndtr_slope", unary<math::logNdtrSlope>},
      {"pow", [](std::span<const Real> x) { return math::pow(x[0], x[1]); }},
      {"sigmoid", unary<math::sigmoid>},
      {"sin", unary<math::sin>},
      {"sinh", unary<math::sinh>},
      {"softplus", unary<math::softplus>},
      {"tanh", unary<math::tanh>},
  };
  const auto found = forms.find(name);
  return found == forms.end() ? nullptr : found->second;
}

void expandMath(mlir::Operation *op, MathTarget target) {
  const std::optional<detail::Op> primitive = ir::primitiveOf(op);
  const Form form = primitive ? inlineFormOf((*primitive)->name) : nullptr;
  // LLVM has an instruction for each op of arith and math that has no inline form.
  if (!form &&
      !(primitive && (*primitive)->ofNumbers && op->getName().getDialectNamespace() == "ppl"))
    return;
  mlir::OpBuilder builder(op);
  math::Expansion expansion{builder, op->getLoc(), op->getResult(0).getType(), target};
  std::vector<Real> x;
  for (mlir::Value operand : op->getOperands())
    x.push_back(expansion.wrap(operand));
  for (int64_t attribute : ir::attributesOf(op))
    x.emplace_back(static_cast<double>(attribute));
  op->getResult(0).replaceAllUsesWith(
      expansion.unwrap(form ? form(x) : math::call((*primitive)->name, x)));
  op->erase();
}

} // namespace ppl::codegen
