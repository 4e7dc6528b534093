#include "Tensor/Regions/WithGradient.h"

#include "Tensor/Graph/AxisFlow.h"
#include "Tensor/Graph/Batching.h"
#include "Tensor/Primitives/Rules.h"

#include <algorithm>
#include <set>

namespace ppl::detail {

using namespace rules;

namespace {

constexpr size_t adjointAt = 1;

/// For each gradient, where it may be live. Along an axis that the body keeps apart, that is where
/// the adjoint is, so the NaN of a masked row stays in its row.
std::vector<Tensor> liveParts(const Body &body, const Adjoint &adjoint) {
  const int64_t rank = adjoint.value.rank();
  std::vector<TrackedAxes> parameters(body.parameters.size());
  for (int32_t axis = 0; axis < rank; ++axis)
    parameters[adjointAt].push_back({axis, axis});
  std::set<int32_t> mixed;
  std::vector<Tensor> parts;
  for (TrackedAxes kept :
       followAxes(body, parameters, [&](const TrackedAxis &own) { mixed.insert(own.tag); })) {
    std::erase_if(kept, [&](const TrackedAxis &own) { return mixed.contains(own.tag); });
    std::ranges::sort(kept, {}, &TrackedAxis::axis);
    std::vector<int64_t> order;
    Shape shape(std::vector<int64_t>(body.results[parts.size()].rank(), 1));
    for (const TrackedAxis &own : kept)
      if (isStaticOne(shape[own.axis])) {
        order.push_back(own.tag);
        shape = shape.with(own.axis, adjoint.value.size(own.tag));
      }
    const auto others = static_cast<int64_t>(rank - order.size());
    for (int64_t axis = 0; axis < rank; ++axis)
      if (std::ranges::count(order, axis) == 0)
        order.push_back(axis);
    const Tensor live = permute(expand(adjoint.live, adjoint.value.shape()), order);
    parts.push_back(reshape(any(live, Axes::last(others)), shape));
  }
  return parts;
}

Adjoints reverse(const Backward &backward) {
  const Node &node = nodeOf(backward.node);
  const Adjoint &adjoint = *backward.adjoints[0];
  // A second derivative reaches the value through this node, and so through the same rule.
  std::vector<Tensor> arguments(node.operands.begin() + Body::firstOperand, node.operands.end());
  arguments[0] = backward.node;
  arguments[adjointAt] = adjoint.selected();
  const std::vector<Tensor> gradients = (*node.body)(arguments);
  const std::vector<Tensor> live = adjoint.live.defined() ? liveParts(*node.body, adjoint)
                                                          : std::vector<Tensor>(gradients.size());
  Adjoints adjoints(Body::firstOperand + OwnGradient::firstArgument);
  for (size_t i = 0; i < gradients.size(); ++i)
    adjoints.push_back(Adjoint{gradients[i], live[i]});
  return adjoints;
}

Tensor batchGradient(Batch batch) {
  const OwnGradient old(batch.node);
  const size_t firstOther = Body::firstOperand + old.operands.size();
  std::vector<Tensor> arguments;
  for (size_t i = Body::firstOperand + OwnGradient::firstArgument; i < firstOther; ++i)
    arguments.push_back(batch.withLead(i));
  OwnGradient own(batch.inFull(0), arguments);
  Batcher inBody(batch.shape);
  for (size_t i = firstOther; i < batch.operands.size(); ++i)
    inBody.replace(batch.node.operands[i], batch.operands[i]);
  for (size_t i = 0; i < old.placeholders.size(); ++i)
    inBody.replace(old.placeholders[i], own.placeholders[i]);
  for (const Tensor &gradient : old.gradients)
    own.gradients.push_back(inBody.expanded(gradient));
  return own.close();
}

Tensor example(ExampleInput x) {
  const Tensor scale = x({}), rate = x({2, 3});
  OwnGradient own(scale * exp(rate), {scale, rate});
  const Tensor product = own.placeholders[0] * own.placeholders[adjointAt];
  own.gradients = {product / own.placeholders[OwnGradient::firstArgument], product};
  return own.close();
}

// clang-format off
constexpr Primitive table[] = {
    {.name = "with_gradient", .kind = OpKind::Region, .traits = IsFirstOperand,
     .takes = Takes::Anything,
     .role = [](const Node &node, size_t i) { return i == 0 ? OperandRole::Elements : roleInLoop(node, i); },
     .infer = [](Node &node) { node.shape = operand(node, 0).shape; },
     .evaluate = share, .reverseAll = reverse, .forward = byTransposing, .axis = aligned,
     .batch = batchGradient, .bounds = ofFirstOperand, .cost = 0,
     .expand = [](const Node &, const std::vector<Tensor> &operands, bool isFinal) {
       return isFinal ? operands[0] : Tensor();
     },
     .example = example},
};
// clang-format on

} // namespace

extern constinit const Family withGradientFamily = table;

constinit const Op Op::WithGradient = row(table, "with_gradient");

OwnGradient::OwnGradient(const Tensor &value, const std::vector<Tensor> &arguments)
    : operands(firstArgument, cast(value, DType::Real)) {
  if (nodeOf(operands[0]).op != Op::Detach)
    std::ranges::fill(operands, detach(operands[0]));
  operands.insert(operands.end(), arguments.begin(), arguments.end());
  for (const Tensor &x : operands)
    placeholders.push_back(makeStepValue(x.dtype(), x.shape()));
}

OwnGradient::OwnGradient(const Node &node) {
  std::vector<Tensor> arguments(node.operands.begin() + Body::firstOperand, node.operands.end());
  for (Tensor &x : std::span(arguments).first(firstArgument + node.body->results.size()))
    x = placeholders.emplace_back(makeStepValue(x.dtype(), operands.emplace_back(x).shape()));
  gradients = (*node.body)(arguments);
}

Tensor OwnGradient::close() const {
  if (gradients.size() != operands.size() - firstArgument)
    throw Error(
        ErrorKind::BadUsage,
        fmt::format("withGradient needs a gradient for each of its {} arguments, but has {}",
                    operands.size() - firstArgument, gradients.size()));
  // An argument that was broadcast gets the axes of its gradient, at size 1.
  std::vector<Tensor> all = operands, parameters = placeholders, results;
  Batcher widen;
  for (size_t i = firstArgument; i < all.size(); ++i)
    if (const int64_t rank = gradients[i - firstArgument].rank(); rank > all[i].rank()) {
      all[i] = withRank(all[i], rank);
      parameters[i] = makeStepValue(all[i].dtype(), all[i].shape());
      widen.replace(placeholders[i], reshape(parameters[i], operands[i].shape()));
    }
  for (size_t i = firstArgument; i < all.size(); ++i) {
    const Tensor gradient = cast(widen(gradients[i - firstArgument]), DType::Real);
    results.push_back(expand(gradient, broadcastShapes(gradient.shape(), all[i].shape())));
  }
  all.insert(all.begin(), operands[0]);
  std::shared_ptr<const Body> body = closeOver(parameters, std::move(results), all);
  return apply(Op::WithGradient, std::move(all), {}, std::move(body));
}

} // namespace ppl::detail
