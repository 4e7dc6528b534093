#include "JIT/GradientKernel.h"

#include "Dialect/PPL/IR/Externals.h"
#include "JIT/Session.h"
#include "Tensor/Random/Philox.h"
#include "Tensor/Remarks.h"

#include <bit>

namespace ppl::detail {

namespace {

/// Adding 1 to the exponent carries into the sign only for an infinity or a NaN. This has no branch
/// and no sum of reals, so it runs in vector lanes.
[[gnu::target_clones("arch=x86-64-v3", "default")]] bool areFinite(const double *x, size_t count) {
  constexpr uint64_t unit = uint64_t{1} << 52, exponent = 0x7ff * unit;
  uint64_t carries = 0;
  for (size_t i = 0; i < count; ++i)
    carries |= (std::bit_cast<uint64_t>(x[i]) & exponent) + unit;
  return carries >> 63 == 0;
}

} // namespace

GradientKernel::GradientKernel(const Executable &first, LazyCode *careful, const Data &data,
                               const Signature &signature, CompileReport *report)
    : own_(first.bind(data)), first_(own_.get()), isPlain_(careful != nullptr),
      gradientAt_(signature.outputsBeforeGradient), gradientSize_(signature.variables) {
  if (!careful)
    return;
  careful_.emplace(*careful, data);
  if (passesProbes(signature))
    return;
  own_.reset();
  first_ = &careful_->get(report);
  isPlain_ = false;

  const Remarks remarks;
  remark({}, "the gradient keeps masks of the elements that count, which slows loops most: an "
             "element that is masked, not picked, or at a zero in the data has a slope that is not "
             "finite; put ordinary numbers in the place of what is masked");
  if (report)
    llvm::append_range(report->remarks, remarks.all());
  remarks.passOn();
}

bool GradientKernel::hasFiniteGradient(const double *outputs) const {
  return areFinite(outputs + gradientAt_, gradientSize_);
}

bool GradientKernel::passesProbes(const Signature &signature) const {
  std::vector<Element> inputs(signature.variables);
  Philox engine(0);
  for (Element &x : inputs)
    x.real = engine.uniform() - 0.5;
  llvm::append_range(inputs, signature.otherInputs);
  inputs.emplace_back();
  std::vector<double> outputs(gradientAt_ + gradientSize_ + signature.outputsAfterGradient + 1);

  // The second point mirrors the first, so that a test of a variable's sign goes both ways.
  bool wasFinite = false;
  for (int probe = 0; probe < 2; ++probe) {
    if (isSpoiled((*first_)(&inputs.data()->real, outputs.data()), outputs.data()))
      return false;
    wasFinite |= hasFiniteGradient(outputs.data());
    for (Element &x : std::span(inputs).first(signature.variables))
      x.real = -x.real;
  }
  return wasFinite;
}

bool suitsPlainCode(Session &session) { return ir::Externals::of(session.context()).table.empty(); }

} // namespace ppl::detail
