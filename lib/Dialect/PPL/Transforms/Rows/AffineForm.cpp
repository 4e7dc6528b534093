#include "Dialect/PPL/Transforms/Rows/AffineForm.h"

#include "Dialect/PPL/Transforms/Patterns.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

/// Bounds the depth of the search's recursion, and its work on a graph that shares nodes.
constexpr int mostOperations = 256;

/// Multiplies `rowFactor` and `outer` into the intercept and products, negating them if asked.
AffineForm distributed(AffineForm form, bool negate) {
  const Tensor outer = negate ? -form.outer : form.outer;
  if (literalOf(form.rowFactor) != 1) {
    for (AffineForm::Product &product : form.products)
      product.data = product.data * form.rowFactor;
    if (literalOf(form.intercept) != 0)
      form.products.push_back({flatten(form.rowFactor), flatten(form.intercept)});
    form.intercept = 0.0;
  }
  for (AffineForm::Product &product : form.products)
    product.coefficient = product.coefficient * outer;
  if (literalOf(form.intercept) != 0)
    form.intercept = form.intercept * outer;
  form.rowFactor = form.outer = 1.0;
  return form;
}

class Finder {
public:
  explicit Finder(const RowFunction &function)
      : function_(function), indices_(function.indexColumns()) {}

  std::optional<AffineForm> find(const Tensor &x) {
    if (x.numel().peek() != 1 || --budget_ < 0)
      return std::nullopt;
    if (isCoefficient(x))
      return AffineForm{.intercept = reshape(x, {}), .keys = function_.columnsOf(x)};
    if (!dependsOnLatent(x))
      return AffineForm{.products = {{flatten(x), flatten(Tensor(1.0))}}};
    if (is(x, Op::Reshape) || is(x, Op::Broadcast))
      return find(operand(x));
    if (is(x, Op::Add) || is(x, Op::Sub))
      return findSum(x);
    if (is(x, Op::Mul) || is(x, Op::Div))
      return findProduct(x);
    return is(x, Op::Sum) ? findDot(operand(x)) : std::nullopt;
  }

private:
  bool isCoefficient(const Tensor &x) const {
    return !dependsOnStep(x) || (dependsOnLatent(x) && (function_.columnsOf(x) & ~indices_) == 0);
  }

  std::optional<AffineForm> findSum(const Tensor &x) {
    std::optional<AffineForm> a = find(operand(x, 0)), b = find(operand(x, 1));
    if (!a || !b)
      return std::nullopt;
    AffineForm sum = distributed(*a, false);
    const AffineForm other = distributed(*b, is(x, Op::Sub));
    if (literalOf(other.intercept) != 0)
      sum.intercept = sum.intercept + other.intercept;
    sum.products.insert(sum.products.end(), other.products.begin(), other.products.end());
    sum.keys |= other.keys;
    return sum;
  }

  std::optional<AffineForm> findProduct(const Tensor &x) {
    for (size_t i = is(x, Op::Div); i < 2; ++i) {
      const Tensor &by = operand(x, i);
      if (!isCoefficient(by) && dependsOnLatent(by))
        continue;
      std::optional<AffineForm> form = find(operand(x, 1 - i));
      if (!form)
        return std::nullopt;
      Tensor &factor = isCoefficient(by) ? form->outer : form->rowFactor;
      factor = is(x, Op::Div) ? factor / reshape(by, {}) : factor * reshape(by, {});
      form->keys |= isCoefficient(by) ? function_.columnsOf(by) : 0;
      return form;
    }
    return std::nullopt;
  }

  std::optional<AffineForm> findDot(const Tensor &x) const {
    for (size_t i = 0; is(x, Op::Mul) && i < 2; ++i)
      if (const Tensor &data = operand(x, i), &coefficient = operand(x, 1 - i);
          !dependsOnLatent(data) && isCoefficient(coefficient))
        return AffineForm{.products = {{flatten(expand(data, x.shape())),
                                        flatten(expand(coefficient, x.shape()))}},
                          .keys = function_.columnsOf(coefficient)};
    return std::nullopt;
  }

  const RowFunction &function_;
  RowFunction::Columns indices_;
  int budget_ = mostOperations;
};

} // namespace

std::optional<AffineForm> AffineForm::of(const Tensor &x, const RowFunction &function) {
  return Finder(function).find(x);
}

} // namespace ppl::ir
