#include "Effects/Solvers/Sensitivities.h"

#include "Tensor/Derivatives/Adjoint.h"
#include "Tensor/Derivatives/Plain.h"
#include "Tensor/Graph/AxisFlow.h"
#include "Tensor/Graph/Batching.h"
#include "Tensor/Graph/Interner.h"
#include "Tensor/Regions/WithGradient.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>
#include <numbers>
#include <unordered_set>

namespace ppl::detail {

namespace {

/// A sweep backwards costs about as much as a few directions, but stores every step.
constexpr int64_t mostDirections = 24;
/// Up to so many tensors of derivatives, each direction has code of its own, which skips its zeros.
constexpr int64_t mostWrittenOut = 16;

constexpr uint8_t varying = OnLatent | OnVariable;

bool hasDerivative(const Node &node) {
  return node.dtype == DType::Real && (node.dependence & varying);
}

/// What x is an elementwise function of, so that `k`, `-k` and `log(k)` share one direction.
Tensor originOf(Tensor x) {
  while (nodeOf(x).op->kind == OpKind::Elementwise || nodeOf(x).op == Op::Broadcast) {
    if (nodeOf(x).op->has(Flat))
      return {};
    Tensor only;
    for (const Tensor &operand : nodeOf(x).operands)
      if (hasDerivative(nodeOf(operand))) {
        if (only.defined() && rawNode(only) != rawNode(operand))
          return x;
        only = operand;
      }
    if (!only.defined())
      return {};
    x = only;
  }
  return x;
}

/// What the stepper has made these from, after the Node::serial `since`. The constant part of a
/// Jacobian is such a tensor. If it moved while the slope did not, the method would lose its order.
State givenBehind(const State &read, uint64_t since) {
  auto isGiven = [&](const Node &node) { return node.serial <= since || node.operands.empty(); };
  State all = read;
  for (const Tensor &made : topologicalOrder(read, [&](const Node &node) {
         return isGiven(node) || !hasDerivative(node) || node.op->has(Flat);
       }))
    all.insert(all.end(), nodeOf(made).operands.begin(), nodeOf(made).operands.end());
  std::erase_if(all, [&](const Tensor &x) { return !isGiven(*rawNode(x)); });
  return all;
}

} // namespace

Sensitivities::Sensitivities(const System &system, WhileLoop &loop, const State &watched,
                             const Tensor &ownRows, const Tensor &decision, uint64_t since)
    : system_(system) {
  // A guard on every product would double the step. Without it, a zero that meets an infinite slope
  // fails the solve, unless that is the slope of a root or a power.
  const derivatives::Plain withoutGuards(true);
  findSources(loop, ownRows, decision, since);
  // One source may derive from another, which must not move it too.
  Batcher cut({}, varying);
  for (const auto &[alias, source] : aliases_)
    cut.replace(alias, sources_[source].standIn);
  WhileLoop open = loop;
  for (Carry &carry : open.carries)
    carry = {carry.previous, cut(carry.init), cut(carry.next)};
  State seen;
  for (const Tensor &x : watched)
    seen.push_back(cut(x));
  findLanes(open);
  makeBundles(system.initial().size());
  for (Bundle &bundle : bundles_)
    differentiate(bundle, open, seen, loop);
}

void Sensitivities::findSources(const WhileLoop &loop, const Tensor &ownRows,
                                const Tensor &decision, uint64_t since) {
  State read, placeholders{decision}, next;
  for (const Carry &carry : loop.carries) {
    read.push_back(carry.init);
    placeholders.push_back(carry.previous);
    next.push_back(carry.next);
  }
  closeOver(placeholders, next, read);
  Interner intern;
  std::unordered_set<const Node *> seen;
  for (const Tensor &x : givenBehind(read, since)) {
    const bool hasOwnRows = rawNode(x) == rawNode(ownRows);
    const Tensor origin = !hasDerivative(nodeOf(x)) ? Tensor() : hasOwnRows ? x : originOf(x);
    if (!origin.defined() || !seen.insert(rawNode(origin)).second)
      continue;
    const auto equal = std::ranges::find_if(sources_, [&](const Source &source) {
      return !hasOwnRows && !source.hasOwnRows &&
             rawNode(intern(source.value)) == rawNode(intern(origin));
    });
    aliases_.emplace_back(origin, equal - sources_.begin());
    if (equal == sources_.end())
      sources_.push_back({.value = origin,
                          .standIn = makeStepValue(DType::Real, origin.shape()),
                          .hasOwnRows = hasOwnRows});
  }
}

// An axis of a source is one of lanes if its elements reach only their own lanes of the carries.
void Sensitivities::findLanes(const WhileLoop &open) {
  const Shape &lanes = system_.lanes();
  Body body;
  std::vector<TrackedAxes> parameters;
  int32_t tags = 0;
  for (const Source &source : sources_) {
    body.parameters.push_back(source.standIn);
    TrackedAxes &own = parameters.emplace_back();
    for (int64_t axis = 0; axis < source.value.rank(); ++axis)
      own.push_back({tags++, axis});
  }
  for (const Carry &carry : open.carries)
    body.results.insert(body.results.end(), {carry.init, carry.next});
  constexpr int64_t unseen = -1, mixed = -2;
  std::vector<int64_t> reached(tags, unseen);
  const std::vector<TrackedAxes> results =
      followAxes(body, parameters, [&](const TrackedAxis &own) { reached[own.tag] = mixed; });
  for (size_t i = 0; i < results.size(); ++i)
    for (const TrackedAxis &own : results[i]) {
      const int64_t axis = own.axis - (body.results[i].rank() - lanes.rank());
      int64_t &known = reached[own.tag];
      known = axis >= 0 && !isStaticOne(lanes[axis]) && (known == unseen || known == axis) ? axis
                                                                                           : mixed;
    }

  auto target = reached.begin();
  for (Source &source : sources_) {
    source.own = source.lanes = source.value.shape();
    for (int64_t axis = 0; axis < source.value.rank(); ++axis, ++target) {
      const bool isLane = *target > (source.laneAxes.empty() ? unseen : source.laneAxes.back()) &&
                          !isStaticOne(source.value.size(axis));
      if (isLane)
        source.laneAxes.push_back(*target);
      Shape &without = isLane || (axis == 0 && source.hasOwnRows) ? source.own : source.lanes;
      without = without.with(axis, 1);
    }
  }
}

// A sweep backwards is the transpose of these derivatives through the same steps, so steps that
// resolve a mixture of all directions serve it too. The weights follow no pattern that a model
// could cancel, and their mean square is 1, so the error is about that of all directions together.
Sensitivities::Bundle Sensitivities::mixedDirection() const {
  Bundle bundle;
  int64_t first = 1;
  for (size_t i = 0; i < sources_.size(); ++i) {
    const Shape own(sources_[i].own.peek());
    const Tensor numbers = arange(peekCount(own)) + static_cast<double>(first);
    bundle.seeds.emplace_back(i, reshape(std::numbers::sqrt2 * sin(square(numbers)), own));
    first += peekCount(own);
  }
  return bundle;
}

void Sensitivities::makeBundles(size_t stateSize) {
  int64_t total = 0;
  for (const Source &source : sources_)
    total += int64_t{ones(source.own).numel()};
  goesBackwards_ = total > mostDirections;
  if (goesBackwards_)
    return bundles_.push_back(mixedDirection());
  // A lone system has no other use for the lanes of a vector.
  const bool isWrittenOut = total * static_cast<int64_t>(stateSize) <= mostWrittenOut &&
                            (system_.lanes().rank() > 0 || total <= 1);
  if (!isWrittenOut)
    bundles_.push_back({.watched = {.count = total}});
  int64_t first = 0;
  for (size_t i = 0; i < sources_.size(); ++i) {
    const Shape own(sources_[i].own.peek());
    const int64_t count = peekCount(own);
    if (!isWrittenOut)
      bundles_.back().seeds.emplace_back(
          i, reshape(slice(eye(total), 1, first, first + count), Shape{total} + own));
    for (int64_t element = 0; isWrittenOut && element < count; ++element)
      bundles_.push_back({{{i, count == 1 ? Tensor(1.0) : reshape(eye(count)[element], own)}}});
    first += count;
  }
}

void Sensitivities::differentiate(Bundle &bundle, const WhileLoop &open, const State &watched,
                                  WhileLoop &loop) {
  const Shape batch = bundle.watched.count ? Shape{*bundle.watched.count} : Shape();
  Batcher close(batch, varying);
  State moved, directions, results;
  for (const Source &source : sources_)
    close.replace(source.standIn, source.value);
  for (const auto &[source, seed] : bundle.seeds) {
    const Tensor &standIn = moved.emplace_back(sources_[source].standIn);
    close.replace(directions.emplace_back(makeStepValue(DType::Real, standIn.shape())),
                  expand(seed, batch + standIn.shape()));
  }
  const size_t count = open.carries.size();
  for (const Carry &carry : open.carries)
    for (const Tensor &x : {carry.init, carry.next})
      results.push_back(x.dtype() == DType::Real ? x : Tensor(0.0));
  results.insert(results.end(), watched.begin(), watched.end());

  auto pinsOf = [&](size_t i) {
    return i < bundle.seeds.size() ? Pins::ofVariable(i) : pinsOfState(i);
  };
  // A carry has a derivative once its first value or its next one has.
  bundle.carries.resize(count);
  State tangents;
  for (bool grows = true; std::exchange(grows, false);) {
    tangents = derivatives::pushForward(results, moved, directions, {pinsOf});
    for (size_t i = 0; i < count; ++i) {
      if (bundle.carries[i] || !(tangents[2 * i].defined() || tangents[2 * i + 1].defined()))
        continue;
      const Tensor &previous = moved.emplace_back(open.carries[i].previous);
      const Tensor first = tangents[2 * i].defined() ? close(tangents[2 * i]) : 0.0;
      bundle.carries[i] = loop.carries.size();
      close.replace(directions.emplace_back(makeStepValue(DType::Real, previous.shape())),
                    loop.add(expand(first, batch + previous.shape())));
      grows = true;
    }
  }
  for (size_t i = 0; i < count; ++i)
    if (bundle.carries[i])
      loop.carries[*bundle.carries[i]].next =
          tangents[2 * i + 1].defined() ? close(tangents[2 * i + 1]) : 0.0;
  for (const Tensor &tangent : std::span(tangents).subspan(2 * count))
    bundle.watched.derivatives.push_back(tangent.defined() ? close.expanded(tangent) : Tensor());
}

std::vector<Sensitivities::Watched> Sensitivities::watched() const {
  std::vector<Watched> all;
  for (const Bundle &bundle : bundles_)
    all.push_back(bundle.watched);
  return all;
}

Tensor Sensitivities::resultOf(const Tensor &tuple, size_t carry) const {
  const Tensor value = detail::resultOf(tuple, carry);
  if (bundles_.empty() || goesBackwards_)
    return value;
  State arguments;
  for (const Source &source : sources_)
    arguments.push_back(source.value);
  OwnGradient own(value, arguments);
  for (const Source &source : sources_)
    own.gradients.push_back(zeros(source.value.shape()));
  for (const Bundle &bundle : bundles_) {
    if (!bundle.carries[carry])
      continue;
    const Tensor products =
        mulOrZero(own.placeholders[1], detail::resultOf(tuple, *bundle.carries[carry]));
    const int64_t lead = products.rank() - value.rank();
    for (const auto &[number, seed] : bundle.seeds) {
      const Source &source = sources_[number];
      std::vector<int64_t> summed;
      for (int64_t axis = source.hasOwnRows; axis < value.rank(); ++axis)
        if (std::ranges::count(source.laneAxes, axis - 1) == 0)
          summed.push_back(lead + axis);
      const Tensor each =
          seed * reshape(sum(products, summed), products.shape().first(lead) + source.lanes);
      own.gradients[number] += lead > 0 ? sum(each, 0) : each;
    }
  }
  return own.close();
}

} // namespace ppl::detail
