#include "Dialect/PPL/Transforms/Shards/RowFlow.h"

#include "Dialect/PPL/Transforms/Shards/RowEntries.h"
#include "Tensor/Graph/AxisFlow.h"
#include "Tensor/Graph/WithoutViews.h"
#include "Tensor/Primitives/Fault.h"

#include <algorithm>

namespace ppl::ir {

using namespace ppl::detail;

void RowFlow::Facts::add(const Facts &other) {
  readsRows |= other.readsRows;
  readsStates |= other.readsStates;
  isInSolver |= other.isInSolver;
  isBound |= other.isBound;
  scan = std::max(scan, other.scan);
  // Mixing comes first, since a mean is better explained by its sum than by its divisor.
  if (other.obstacle != Obstacle::None &&
      (obstacle == Obstacle::None || other.obstacle < obstacle)) {
    obstacle = other.obstacle;
    location = other.location;
  }
}

bool RowFlow::isCount(const Tensor &x) const {
  return x.rank() == 0 && x.dtype() == DType::Int && &underViews(x) == rawNode(count_);
}

std::optional<int64_t> RowFlow::rowAxis(const Shape &shape) const {
  for (int64_t axis = 0; axis < shape.rank(); ++axis)
    if (shape[axis].isSymbolic() && isCount(shape[axis]))
      return axis;
  return std::nullopt;
}

void RowFlow::declare(const Tensor &leaf, const Facts &facts) {
  leaves_.insert_or_assign(rawNode(leaf), std::pair(leaf, facts));
}

void RowFlow::define(const Tensor &placeholder, std::vector<Tensor> sources, size_t scan) {
  declare(placeholder, {.scan = scan});
  definitions_.push_back({placeholder, std::move(sources)});
}

void RowFlow::settle() {
  for (bool grows = true; std::exchange(grows, false);) {
    known_ = leaves_;
    subjects_.clear();
    for (const auto &[placeholder, sources] : definitions_) {
      Facts &own = leaves_.at(rawNode(placeholder)).second;
      const Facts before = own;
      own.add(of(sources));
      own.scan = before.scan;
      grows |= own.readsRows != before.readsRows || own.obstacle != before.obstacle ||
               own.isInSolver != before.isInSolver || own.readsStates != before.readsStates;
    }
  }
}

RowFlow::Facts RowFlow::of(const Tensor &x) {
  if (!x.defined())
    return {};
  for (const Tensor &next :
       topologicalOrder({&x, 1}, [&](const Node &node) { return known_.contains(&node); }))
    known_.try_emplace(rawNode(next), next, derive(next));
  return known(x);
}

RowFlow::Facts RowFlow::of(std::span<const Tensor> all) {
  Facts facts;
  for (const Tensor &x : all)
    facts.add(of(x));
  return facts;
}

bool RowFlow::picksEachRow(const Node &node) const {
  return picksInOrder(node) && rowAxis(node.operands[0].shape()) == node.attributes[0] &&
         rowAxis(node.operands[1].shape()) && rowAxis(underViews(node.operands[1]).shape);
}

RowFlow::Facts RowFlow::ofOperand(const Node &node, size_t operand) const {
  const Tensor &x = node.operands[operand];
  if (operandRole(node, operand) == OperandRole::Size && isCount(x))
    return {};
  Facts facts = known(x);
  if (facts.obstacle == Obstacle::Count && !facts.location.known())
    facts.location = node.location;
  if (operand != 0 || node.op->kind != OpKind::Indexing || node.operands.size() < 2 ||
      !known(node.operands[1]).isInSolver)
    return facts;

  // A solver scatters the positions of the rows into a table, and gathers padded columns by those.
  if (node.op == Op::ScatterAdd && facts.obstacle == Obstacle::Position)
    return {};
  if (const Node &padded = underViews(x); node.op == Op::Gather && padded.op == Op::Assemble) {
    facts = {};
    for (size_t i = 0; i < padded.operands.size(); ++i)
      if (operandRole(padded, i) == OperandRole::Elements)
        facts.add(known(padded.operands[i]));
  }
  return facts;
}

RowFlow::Obstacle RowFlow::obstacleAt(const Node &node) const {
  if (node.op == Op::Result)
    return Obstacle::None;
  std::vector<TrackedAxes> before(node.operands.size());
  for (size_t i = 0; i < before.size(); ++i)
    if (const auto axis = rowAxis(rawNode(node.operands[i])->shape))
      before[i].push_back({0, *axis});
  bool mixes = false;
  const TrackedAxes after = followAxes(node, before, [&](const TrackedAxis &) { mixes = true; });
  const std::optional<int64_t> axis = rowAxis(node.shape);
  if (mixes || (axis && rowAxis(node.shape.with(*axis, 1))))
    return Obstacle::Mixing;
  return axis && after.empty() && node.op != Op::Broadcast ? Obstacle::Position : Obstacle::None;
}

/// A solver marks the lane of each row, which is arange(lanes)[subject].
void RowFlow::noteSubjects(const Tensor &marked) {
  const Node *node = rawNode(marked);
  while (node->op != Op::Gather && node->operands.size() == 1)
    node = &underViews(node->operands.front());
  if (node->op == Op::Gather && underViews(node->operands[0]).op == Op::Iota)
    subjects_.push_back(node->operands[1]);
}

RowFlow::Facts RowFlow::derive(const Tensor &x) {
  const Node &node = *rawNode(x);
  if (&node == rawNode(count_))
    return {.readsRows = true, .obstacle = Obstacle::Count};
  if (node.operands.empty())
    return {.isBound = node.op == Op::Placeholder};
  if (picksEachRow(node))
    return known(node.operands[0]);

  Facts facts;
  bool areZeros = true, addsChecks = false;
  size_t elements = 0;
  for (size_t i = 0; i < node.operands.size(); ++i) {
    Facts own = ofOperand(node, i);
    if (i > 0 && node.op->has(IsFirstOperand))
      own = {.readsRows = own.readsRows, .isBound = own.isBound, .scan = own.scan};
    facts.add(own);
    if (operandRole(node, i) != OperandRole::Elements)
      continue;
    ++elements;
    areZeros &= own.isZero;
    addsChecks |=
        node.op == Op::Add && own.isZero && rowAxis(underViews(node.operands[i]).shape).has_value();
  }
  if (isFault(node.op) || (areZeros && elements > 0))
    return {.readsRows = facts.readsRows, .isZero = true, .scan = facts.scan};
  if (isBookkeeping(node.op) && facts.readsRows && !std::exchange(facts.isInSolver, true))
    noteSubjects(x);
  // The last thing that a solver does is to add its checks to each row.
  facts.isInSolver &= !addsChecks;
  if (!facts.isInSolver || !node.results.empty())
    if (const Obstacle own = obstacleAt(node); own != Obstacle::None)
      facts.add({.readsRows = true, .obstacle = own, .location = node.location});
  return facts;
}

} // namespace ppl::ir
