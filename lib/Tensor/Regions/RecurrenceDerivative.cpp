// The adjoint of a recurrence is another, which runs the other way. With c for the carry and g for
// the adjoint of the result, that of c[t] in all is g[t] + (∂c[t + 1] / ∂c[t])ᵀ times that of
// c[t + 1]. StepStacker then moves all that does not feed this sum out of the loop.

#include "Tensor/Derivatives/Adjoint.h"
#include "Tensor/Derivatives/Certainty.h"
#include "Tensor/Regions/Recurrence.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>

namespace ppl::detail {

namespace {

/// Whether each element of the next carry depends on that element of the carry alone.
bool isDiagonal(const Body &body) {
  return std::ranges::all_of(topologicalOrder({&body.next, 1}), [&](const Tensor &tensor) {
    const Node &node = nodeOf(tensor);
    if (node.op == Op::Broadcast)
      return nodeOf(node.operands[0]).operands.empty() &&
             rawNode(node.operands[0]) != rawNode(body.carry);
    return node.operands.empty() || primitive(node.op).kind == OpKind::Elementwise;
  });
}

Tensor atStep(const Tensor &stacked, const Tensor &index) {
  return isStaticOne(stacked.size(0)) ? squeeze(stacked, 0) : stacked[index];
}

/// For each step, whether the adjoint of any carry that is computed after its own is live.
Tensor isLiveLater(const Node &recurrence, const Adjoint &adjoint) {
  Tensor counts =
      expand(adjoint.live.defined() ? cast(adjoint.live, DType::Int) : 1, recurrence.shape);
  return apply(Op::Cumsum, {counts}, {0, recurrence.attributes[0] == 0}) > counts;
}

} // namespace

std::vector<std::optional<Adjoint>> derivatives::recurrence(const Tensor &result,
                                                            const Adjoint &adjoint,
                                                            Pinning &pinning, bool isAbsorbed) {
  const Node &node = nodeOf(result);
  const Body &body = *node.body;
  const Shape &shape = body.carry.shape();
  Loop loop{node.shape[0], makeStepIndex(), {}, /*backwards=*/node.attributes[0] == 0};

  // The body again, on the values that it had. Each is a node of its own, to differentiate by.
  Batcher again;
  std::vector<Tensor> leaves{makeAlias(result[loop.index])};
  again.replace(body.carry, leaves[0]);
  for (size_t i = 0; i < body.inputs.size(); ++i)
    again.replace(body.inputs[i], leaves.emplace_back(makeAlias(
                                      atStep(node.operands[Body::firstInput + i], loop.index))));
  Tensor next = again(body.next);
  auto pinsOfLeaf = [&](size_t i) {
    return pinning.of(i == 0 ? result : node.operands[Body::firstInput + i - 1]).inBody(i == 0);
  };
  const Surroundings surroundings{pinsOfLeaf, isAbsorbed || Pinning::absorbs(node, 0)};

  // The slope of a diagonal body is known before the loop, which is left with a product and a sum.
  std::optional<Adjoint> slope =
      isDiagonal(body) ? pullBack(next, {ones(shape)}, {leaves[0]}, surroundings)[0] : std::nullopt;
  bool neverCut = slope && !slope->live.defined();
  // If every carry is live, only the last step's result is not. That is dropped as a whole, and no
  // predicate need go through the body.
  bool allLive = !adjoint.live.defined() || Certainty().holds(adjoint.live);
  Adjoint later{makeStepValue(DType::Real, shape), {}, true};
  if (!allLive)
    later.live =
        neverCut ? isLiveLater(node, adjoint)[loop.index] : makeStepValue(DType::Bool, shape);
  std::vector<std::optional<Adjoint>> ofLeaves = pullBack(next, later, leaves, surroundings);
  if (allLive) {
    later.live = loop.index != Tensor(loop.backwards ? loop.length - 1 : Size(0));
    for (std::optional<Adjoint> &own : ofLeaves)
      if (own)
        own = Adjoint{own->value, own->live.defined() ? own->live && later.live : later.live};
  }
  if (slope) {
    Tensor live = neverCut ? later.live : slope->live && later.live;
    // A slope that is the same in all steps stays so. If it is not finite, one live step spoils
    // the sum anyway.
    Tensor needed =
        neverCut && !dependsOnStep(slope->value) ? any(isLiveLater(node, adjoint), 0) : live;
    ofLeaves[0] = {where(needed, slope->value, 0.0) * later.value, live, neverCut};
  }

  Adjoint total{adjoint.value[loop.index], {}, adjoint.clean};
  if (!allLive)
    total.live = expand(adjoint.live, node.shape)[loop.index];
  if (ofLeaves[0])
    total = add(total, *ofLeaves[0]);
  loop.carries = {{later.value, zeros(shape), total.selected()}};
  if (!neverCut && !allLive)
    loop.carries.push_back({later.live, expand(false, shape),
                            expand(total.live.defined() ? total.live : true, shape)});

  StepStacker stack(loop);
  auto stacked = [&](const Adjoint &step) {
    Tensor live = step.live.defined() ? expand(step.live, step.value.shape()) : Tensor();
    return Adjoint{stack.expanded(step.value), live.defined() ? stack.expanded(live) : live,
                   step.clean};
  };
  std::vector<std::optional<Adjoint>> adjoints(node.operands.size());
  Adjoint first = stacked(total);
  Size start = loop.backwards ? 0 : -1;
  adjoints[0] = {select(first.value, 0, start),
                 first.live.defined() ? select(first.live, 0, start) : Tensor(), first.clean};
  for (size_t i = 0; i < body.inputs.size(); ++i)
    if (const std::optional<Adjoint> &step = ofLeaves[1 + i])
      adjoints[Body::firstInput + i] = stacked(*step);
  return adjoints;
}

} // namespace ppl::detail
