#include "Dialect/PPL/Transforms/Sums/LinearSpace.h"

#include "Tensor/Primitives/Cumulative.h"
#include "ppl/Tensor/Operations.h"

#include <limits>

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

/// logCumsumExp along an axis, from either end.
LinearSum runningSum(const Tensor &x, int64_t axis, bool backwards) {
  const Tensor greatest = max(detach(x), axis, {.keepDims = true});
  const Tensor top = where(isFinite(greatest), greatest, 0.0);
  const Tensor totals = apply(Op::Cumsum, {exp(x - top)}, {axis, backwards});
  // A total may be zero while all its terms are impossible.
  const Tensor isExact =
      (LinearSum::smallestTotal <= totals || x == -std::numeric_limits<double>::infinity()) &&
      isFinite(totals);
  return {top + log(totals), isExact};
}

/// The same along the last axis. Sums from the far end are written with a flip before and another
/// after, so the first is moved to where it cancels the second.
LinearSum runningSum(const Tensor &x, Constants &constants) {
  const bool isTurned = is(x, Op::Transpose);
  const Tensor &series = isTurned ? operand(x) : x;
  const int64_t axis = isTurned ? rawNode(x)->attributes.back() : x.rank() - 1;
  if (constants.flippedAxis(series) != axis)
    return runningSum(x, x.rank() - 1, false);
  LinearSum sum = runningSum(operand(series), axis, true);
  sum.value = flip(sum.value, axis);
  sum.value = isTurned ? withOperands(x, {sum.value}) : sum.value;
  return sum;
}

} // namespace

bool LinearSpace::stopsAt(const Node &node) const { return !(node.dependence & OnLatent); }

Tensor LinearSpace::rebuild(const Tensor &tensor, std::vector<Tensor> operands) {
  if (operands.empty())
    return tensor;
  const Tensor x = withOperands(tensor, std::move(operands));
  if (std::ranges::any_of(rawNode(x)->operands, [](const Tensor &y) { return isOpen(y.shape()); }))
    return x;
  LocationScope scope(rawNode(x)->location);
  const std::optional<LinearSum> sum =
      is(x, Op::Chain)        ? sumShortChains(*rawNode(x), simplify_, entries_)
      : is(x, logCumsumExpOp) ? std::optional(runningSum(operand(x), simplify_.constants()))
                              : std::nullopt;
  if (!sum)
    return x;
  isExact_ = isExact_.defined() ? isExact_ && all(sum->isExact) : all(sum->isExact);
  return simplify_(sum->value);
}

} // namespace ppl::ir
