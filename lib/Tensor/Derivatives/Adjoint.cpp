#include "Tensor/Derivatives/Adjoint.h"

#include "ppl/Tensor/Operations.h"

namespace ppl::detail {

Tensor Adjoint::selected() const {
  return live.defined() && !clean ? where(live, value, 0.0) : value;
}

namespace derivatives {

Adjoint add(const Adjoint &a, const Adjoint &b) {
  if (rawNode(a.live) == rawNode(b.live))
    return {a.value + b.value, a.live, a.clean && b.clean};
  bool partial = a.live.defined() && b.live.defined();
  return {a.selected() + b.selected(), partial ? a.live || b.live : Tensor(), true};
}

Adjoint sumTo(const Adjoint &adjoint, const Shape &shape) {
  const Shape &from = adjoint.value.shape();
  int64_t extra = from.rank() - shape.rank();
  std::vector<int64_t> axes;
  for (int64_t axis = 0; axis < from.rank(); ++axis)
    if (axis < extra || (shape[axis - extra].peek() == 1 && !isStaticOne(from[axis]) &&
                         (from[axis].peek() != 1 || isStaticOne(shape[axis - extra]))))
      axes.push_back(axis);
  if (axes.empty())
    return adjoint;
  Tensor live = anyLive(adjoint, axes);
  return {ppl::reshape(ppl::sum(adjoint.selected(), axes), shape),
          live.defined() ? ppl::reshape(live, shape) : live, true};
}

Adjoint joinSlices(std::span<const std::pair<Tensor, Adjoint>> slices) {
  const Tensor &first = slices.front().first;
  int64_t axis = nodeOf(first).attributes[0];
  std::vector<Tensor> values{nodeOf(first).operands[0].size(axis)};
  std::vector<Tensor> counts = values;
  for (const auto &[result, adjoint] : slices) {
    values.insert(values.end(), {adjoint.selected(), nodeOf(result).operands[1]});
    counts.insert(counts.end(), {liveCounts(adjoint), nodeOf(result).operands[1]});
  }
  return {apply(Op::Assemble, values, {axis}), apply(Op::Assemble, counts, {axis}) > 0, true};
}

Tensor liveCounts(const Adjoint &adjoint) {
  return expand(adjoint.live.defined() ? cast(adjoint.live, DType::Int) : 1, adjoint.value.shape());
}

Tensor anyLive(const Adjoint &adjoint, const Axes &axes) {
  if (!adjoint.live.defined())
    return {};
  return any(expand(adjoint.live, adjoint.value.shape()), axes, {.keepDims = true});
}

Tensor zeroUnless(const Tensor &live, const Tensor &x) { return Adjoint{x, live}.selected(); }

Adjoint restrictTo(const Adjoint &adjoint, const Tensor &value, const Tensor &condition) {
  return {value, adjoint.live.defined() ? adjoint.live && condition : condition};
}

Adjoint ofLowerTriangle(const Adjoint &adjoint) {
  Tensor positions = arange(adjoint.value.size(-1));
  return restrictTo(adjoint, adjoint.value, positions <= unsqueeze(positions, -1));
}

Adjoint fromSymmetric(const Adjoint &adjoint) {
  return ofLowerTriangle({adjoint.value * (2.0 - eye(adjoint.value.size(-1))), adjoint.live});
}

} // namespace derivatives
} // namespace ppl::detail
