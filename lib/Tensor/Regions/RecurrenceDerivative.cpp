// Both derivatives of a recurrence are recurrences. With c[t] for the carries with which step t
// begins and J[t] for the derivative of c[t + 1] by c[t]:
//
//   tangent of c[t + 1] = J[t] (tangent of c[t]) + what the tangents of the inputs add
//   adjoint of c[t]     = J[t]ᵀ (adjoint of c[t + 1]) + the adjoint of the node's result at t
//
// The carries of all steps are known by then. So each derivative is written as a loop that reads
// them, and StepStacker moves all that does not feed these two sums out of it.

#include "Tensor/Derivatives/Adjoint.h"
#include "Tensor/Derivatives/Certainty.h"
#include "Tensor/Derivatives/Plain.h"
#include "Tensor/Regions/Carries.h"
#include "Tensor/Regions/Recurrence.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>
#include <unordered_set>

namespace ppl::detail {

using namespace derivatives;

namespace {

Tensor atStep(const Tensor &stacked, const Tensor &index) {
  return isStaticOne(stacked.size(0)) ? squeeze(stacked, 0) : stacked[index];
}

/// One step of a recurrence again, on the values that it had.
struct Replay {
  Replay(const Tensor &recurrence, bool backwards, Pinning &pinning)
      : node(nodeOf(recurrence)), carries(carryCount(node)),
        loop{node.operands[0], makeStepIndex(), {}, backwards} {
    for (size_t i = 0; i < node.body->parameters.size(); ++i)
      arguments.push_back(makeAlias(i < carries ? resultOf(recurrence, i)[loop.index]
                                                : atStep(operandFor(i), loop.index)));
    next = (*node.body)(arguments);
    surroundings.pins = [this, &recurrence, &pinning](size_t i) {
      return pinning.of(i < carries ? recurrence : operandFor(i)).inBody(i < carries);
    };
  }

  const Tensor &operandFor(size_t i) const { return node.operands[Body::firstOperand + i]; }

  const Node &node;
  size_t carries;
  Loop loop;
  /// For each parameter a node of its own, to differentiate by.
  std::vector<Tensor> arguments;
  /// The next carries, and then the outputs.
  std::vector<Tensor> next;
  Surroundings surroundings;
};

/// Whether there is one carry, each element of which depends on that element of the last alone.
bool isDiagonal(const Body &body) {
  auto keepsElementsApart = [&](const Tensor &tensor) {
    const Node &node = nodeOf(tensor);
    if (node.op == Op::Broadcast)
      return nodeOf(node.operands[0]).operands.empty() &&
             rawNode(node.operands[0]) != rawNode(body.parameters[0]);
    return node.operands.empty() || node.op->kind == OpKind::Elementwise;
  };
  return body.results.size() == 1 && std::ranges::all_of(body.graph(), keepsElementsApart);
}

/// For each step, whether the adjoint of a carry is live in any step that runs after it.
Tensor isLiveLater(const Node &recurrence, const Adjoint &adjoint) {
  const Tensor counts = liveCounts(adjoint);
  return apply(Op::Cumsum, {counts}, {0, recurrence.attributes[0] == 0}) > counts;
}

/// The sum of an adjoint of a step over all steps. A term that is a sum itself, such as over a
/// plate, becomes one sum with it, so that no total is kept for each step. `inLoop` has what the
/// loop computes in any case.
Tensor sumOverSteps(StepStacker &stack, const Tensor &whole,
                    const std::unordered_set<const Node *> &inLoop) {
  std::vector<Tensor> totals;
  Tensor rest = zeros(whole.shape());
  std::unordered_set<const Node *> opened;
  for (std::vector<Tensor> pending{whole}; !pending.empty();) {
    const Tensor x = std::move(pending.back());
    pending.pop_back();
    const Node &node = nodeOf(x);
    auto isWhole = [&](const Tensor &y) { return identical(y.shape(), x.shape()); };
    if (inLoop.contains(&node)) {
      rest += reshape(x, whole.shape());
    } else if (node.op == Op::Reshape) {
      pending.push_back(node.operands[0]);
    } else if (node.op == Op::Add && std::ranges::all_of(node.operands, isWhole) &&
               opened.insert(&node).second) {
      pending.insert(pending.end(), node.operands.begin(), node.operands.end());
    } else if (node.op == Op::Sum) {
      std::vector<int64_t> axes{0};
      for (int64_t axis : node.attributes)
        axes.push_back(axis + 1);
      totals.push_back(apply(Op::Sum, {stack.expanded(node.operands[0])}, axes));
    } else {
      rest += reshape(x, whole.shape());
    }
  }
  Tensor total = sum(stack.expanded(totals.empty() ? whole : rest), 0);
  for (const Tensor &own : totals)
    total += reshape(own, whole.shape());
  return unsqueeze(total, 0);
}

} // namespace

Tensor derivatives::forwardRecurrence(const Tensor &recurrence, std::span<const Tensor> tangents,
                                      Pinning &pinning) {
  Replay step(recurrence, nodeOf(recurrence).attributes[0] != 0, pinning);
  std::vector<Tensor> inStep(step.arguments.size());
  for (size_t i = 0; i < inStep.size(); ++i) {
    const Tensor &tangent = tangents[Body::firstOperand + i];
    if (i < step.carries && step.next[i].dtype() == DType::Real)
      inStep[i] = makeStepValue(DType::Real, step.next[i].shape());
    else if (tangent.defined())
      inStep[i] = atStep(tangent, step.loop.index);
  }
  const std::vector<Tensor> next =
      pushForward(step.next, step.arguments, inStep, step.surroundings);
  for (size_t i = 0; i < step.carries; ++i)
    if (inStep[i].defined()) {
      auto orZeros = [&](const Tensor &x) { return x.defined() ? x : zeros(inStep[i].shape()); };
      step.loop.carries.push_back(
          {inStep[i], orZeros(tangents[Body::firstOperand + i]), orZeros(next[i])});
    }
  StepStacker stack(step.loop);
  inStep.resize(step.carries);
  inStep.insert(inStep.end(), next.begin() + std::ptrdiff_t(step.carries), next.end());
  for (Tensor &tangent : inStep)
    tangent = tangent.defined() ? stack.expanded(tangent) : tangent;
  return makeTuple(std::move(inStep));
}

Adjoints derivatives::reverseRecurrence(const Backward &backward) {
  Replay step(backward.node, nodeOf(backward.node).attributes[0] == 0, backward.pinning);
  const Node &node = step.node;
  Loop &loop = step.loop;
  step.surroundings.isAbsorbed = backward.isAbsorbed || Pinning::absorbs(node, 0);
  auto pull = [&](const Adjoints &ofNext) {
    return pullBack(step.next, ofNext, step.arguments, step.surroundings);
  };

  // If every real carry is live in every step, no predicate need go through the body.
  Adjoints given = backward.adjoints;
  bool allLive = Plain::isOn() || step.carries == step.next.size();
  for (size_t i = 0; i < step.carries; ++i)
    if (step.next[i].dtype() == DType::Real) {
      given[i] = given[i].value_or(Adjoint{zeros(node.results[i].shape()), false, true});
      allLive &= Plain::isOn() || !given[i]->live.defined() || Certainty().holds(given[i]->live);
    }

  // The slope of a diagonal body is known before the loop, which is left with a product and a sum.
  // If that slope is live everywhere, so is which adjoints are live.
  const std::optional<Adjoint> slope =
      isDiagonal(*node.body) ? pull({Adjoint{ones(step.next[0].shape())}})[0] : std::nullopt;
  const bool isSlopeLive = slope && !slope->live.defined();
  const bool carriesLiveness = !allLive && !isSlopeLive;

  auto givenInStep = [&](size_t i) {
    Adjoint own{given[i]->value[loop.index], {}, given[i]->clean};
    if (!allLive && given[i]->live.defined())
      own.live = expand(given[i]->live, node.results[i].shape())[loop.index];
    return own;
  };
  // The adjoints of the carries that the step hands on, and of its outputs.
  Adjoints later(step.next.size());
  for (size_t i = step.carries; i < later.size(); ++i)
    if (given[i])
      later[i] = givenInStep(i);
  for (size_t i = 0; i < step.carries; ++i)
    if (const Shape &shape = step.next[i].shape(); given[i]) {
      later[i] = Adjoint{makeStepValue(DType::Real, shape), {}, true};
      if (!allLive)
        later[i]->live = isSlopeLive ? isLiveLater(node, *given[i])[loop.index]
                                     : makeStepValue(DType::Bool, shape);
    }
  Adjoints own = pull(later);
  // What the last step hands on is no result, so it is never live.
  const Tensor isHandedOn = loop.index != Tensor(loop.backwards ? loop.length - 1 : Size(0));
  for (std::optional<Adjoint> &adjoint : own)
    if (allLive && adjoint && !Plain::isOn())
      adjoint = restrictTo(*adjoint, adjoint->value, isHandedOn);
  if (slope && Plain::isOn()) {
    own[0] = {slope->value * later[0]->value};
  } else if (slope) {
    const Tensor live = restrictTo(*slope, {}, allLive ? isHandedOn : later[0]->live).live;
    // A slope that is the same in all steps stays one number. If it is not finite, a single live
    // step spoils the sum anyway.
    const Tensor needed =
        isSlopeLive && !dependsOnStep(slope->value) ? any(isLiveLater(node, *given[0]), 0) : live;
    own[0] = {where(needed, slope->value, 0.0) * later[0]->value, live, isSlopeLive};
  }

  for (size_t i = 0; i < step.carries; ++i) {
    if (!given[i])
      continue;
    const Shape &shape = step.next[i].shape();
    const Adjoint total = givenInStep(i);
    own[i] = own[i] ? add(total, *own[i]) : total;
    loop.carries.push_back({later[i]->value, zeros(shape), own[i]->selected()});
    if (carriesLiveness)
      loop.carries.push_back({later[i]->live, expand(false, shape),
                              expand(own[i]->live.defined() ? own[i]->live : true, shape)});
  }

  std::vector<Tensor> handedOn;
  std::ranges::transform(loop.carries, std::back_inserter(handedOn), &Carry::next);
  std::unordered_set<const Node *> inLoop;
  for (const Tensor &x : topologicalOrder(handedOn, isSameInEachStep))
    inLoop.insert(rawNode(x));

  StepStacker stack(loop);
  Adjoints adjoints(node.operands.size());
  for (size_t i = 0; i < own.size(); ++i) {
    if (!own[i] || !backward.isWanted[Body::firstOperand + i])
      continue;
    // That of a first carry is the one of the step that runs first.
    auto stacked = [&](const Tensor &x) {
      const Tensor steps = stack.expanded(expand(x, own[i]->value.shape()));
      return i < step.carries ? select(steps, 0, loop.backwards ? 0 : -1) : steps;
    };
    const auto &[value, live, clean] = *own[i];
    if (i >= step.carries && !live.defined() && isStaticOne(step.operandFor(i).size(0))) {
      adjoints[Body::firstOperand + i] = {sumOverSteps(stack, value, inLoop), {}, clean};
      continue;
    }
    adjoints[Body::firstOperand + i] = {stacked(value), live.defined() ? stacked(live) : live,
                                        clean};
  }
  return adjoints;
}

} // namespace ppl::detail
