#include "Dialect/PPL/Transforms/Coordinates/Quadratic.h"

#include "Dialect/PPL/Transforms/Coordinates/Links.h"
#include "Dialect/PPL/Transforms/Patterns.h"
#include "Tensor/Derivatives/Adjoint.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::ir {

Quadratic::Quadratic(const Joint &joint, const Block &block, const std::vector<size_t> &terms,
                     const Tensor &reference)
    : joint_(joint), block_(block), values_(block.values(joint)), reference_(reference),
      ones_(ones(block.shape(joint))) {
  for (size_t number : terms) {
    const JointTerm &term = joint.terms[number];
    const StandardForm &form = *term.form;
    Squares squares{.weight = 1.0, .precision = 1.0};
    if (form.isVector) {
      squares.residual = form.residual(term.coordinate);
    } else {
      const ScaleFactors scale(form.scale);
      squares = {.residual = term.coordinate - form.loc,
                 .weight = 1.0 / square(scale.rest),
                 .precision = 1.0 / square(scale.shared)};
    }
    const Shape event(std::vector<int64_t>(term.coordinate.rank() - term.logDensity.rank(), 1));
    if (term.weight.defined())
      squares.weight *= reshape(term.weight, term.weight.shape() + event);
    if (term.mask.defined())
      squares.mask = reshape(term.mask, term.mask.shape() + event);
    terms_.push_back(squares);
  }
}

Tensor Quadratic::pulledBack(const std::function<Tensor(const Squares &)> &of) const {
  std::vector<Tensor> totals(values_.size(), 0.0);
  for (const Squares &term : terms_) {
    const Tensor own = of(term);
    if (!own.defined())
      continue;
    const core::Adjoint adjoint{expand(term.weight * own, term.residual.shape()), term.mask};
    const core::Adjoints parts = core::derivatives::pullBack({term.residual}, {adjoint}, values_);
    for (auto [total, part] : llvm::zip(totals, parts))
      if (part)
        total += term.precision * part->selected();
  }
  patterns::Substituter atReference;
  const Tensor reference = reference_.defined() ? reference_ : zeros(ones_.shape());
  for (auto [value, part] : llvm::zip(values_, block_.unpack(joint_, reference)))
    atReference.replace(value, part);
  return atReference(block_.pack(joint_, totals));
}

Tensor Quadratic::times(const Tensor &direction) const {
  const std::vector<Tensor> parts = block_.unpack(joint_, direction);
  return pulledBack([&](const Squares &term) {
    return core::derivatives::pushForward({term.residual}, values_, parts).front();
  });
}

Tensor Quadratic::slope() const {
  const Tensor atReference = -pulledBack([](const Squares &term) { return term.residual; });
  return reference_.defined() ? atReference + times(reference_) : atReference;
}

Tensor Quadratic::blocks() const {
  const int64_t width = block_.width;
  const Tensor direction = core::makePlaceholder(DType::Real, ones_.shape());
  core::Batcher columns({width}, core::OnLatent);
  columns.replace(direction, expand(unsqueeze(eye(width), 1), Shape{width} + ones_.shape()));
  return permute(columns.expanded(times(direction)), {1, 0, 2});
}

// Columns that lie 2 width + 1 apart share no row, so one product with H gives them all.
std::vector<Tensor> Quadratic::bands() const {
  const int64_t colours = 2 * block_.width + 1;
  Tensor position = arange(ones_.size(0));
  if (ones_.rank() == 2)
    position = unsqueeze(position, 1);
  std::vector<Tensor> bands(block_.width + 1, 0.0);
  for (int64_t colour = 0; colour < colours; ++colour) {
    const Tensor product = times(where(position % colours == colour, ones_, 0.0));
    for (int64_t k = 0; k <= block_.width; ++k)
      bands[k] = where(position % colours == (colour + k) % colours, product, bands[k]);
  }
  return bands;
}

} // namespace ppl::ir
