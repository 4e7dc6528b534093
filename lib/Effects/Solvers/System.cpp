#include "Effects/Solvers/System.h"

#include "Effects/ControlFlow/Computing.h"
#include "Tensor/Derivatives/Adjoint.h"
#include "Tensor/Derivatives/Plain.h"
#include "Tensor/Graph/AxisFlow.h"
#include "Tensor/Graph/Batching.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl::detail {

namespace {

/// The code of an LU factorisation that is written out grows with the cube of this.
constexpr int64_t largestWrittenOut = 8;

bool reads(std::span<const Tensor> results, std::span<const Tensor> leaves) {
  return std::ranges::any_of(
      topologicalOrder(results, [](const Node &node) { return !(node.dependence & OnStep); }),
      [&](const Tensor &x) { return std::ranges::count(leaves, rawNode(x), rawNode) > 0; });
}

/// y / x, if the form of y shows that this does not change from step to step.
Tensor ratioOf(const Tensor &y, const Tensor &x, std::span<const Tensor> changing, int depth = 8) {
  const Node &node = nodeOf(y);
  if (&node == rawNode(x))
    return 1.0;
  if (depth == 0 || !(node.op == Op::Neg || node.op == Op::Add || node.op == Op::Sub ||
                      node.op == Op::Mul || node.op == Op::Div))
    return {};
  State operands = node.operands;
  size_t ratios = 0;
  for (size_t i = 0; i < operands.size(); ++i)
    if (reads({&operands[i], 1}, changing)) {
      operands[i] = ratioOf(operands[i], x, changing, depth - 1);
      if (!operands[i].defined() || (node.op == Op::Div && i == 1))
        return {};
      ++ratios;
    }
  const bool isSum = node.op == Op::Add || node.op == Op::Sub;
  return ratios == (isSum ? 2 : 1) ? apply(node.op, std::move(operands)) : Tensor();
}

} // namespace

Pins pinsOfState(size_t i) {
  Pins pins = Pins::ofVariable(i);
  pins.finite = pins.zero = Doubt::always();
  return pins;
}

System::System(const char *name, const OdeSlope &function, State initial, const Shape &least)
    : name_(name), function_(function), initial_(std::move(initial)) {
  if (initial_.empty())
    throw Error(ErrorKind::BadUsage, fmt::format("the state of {} is empty", name));
  for (Tensor &x : initial_)
    x = expand(cast(x, DType::Real), broadcastShapes(x.shape(), least));
  trace({});
  const State narrow = initial_;
  const Body plain = body_;
  readsTime_ = reads(body_.results, {body_.parameters.data(), 1});
  try {
    if (findLanes())
      return;
  } catch (const Error &error) {
    if (error.kind() != ErrorKind::ShapeMismatch)
      throw;
  }
  initial_ = narrow;
  body_ = plain;
  lanes_ = {};
  isLane_.clear();
}

void System::trace(const Shape &timeShape) {
  const Computing computing(name_, true);
  // Each round carries a wider shape at least one tensor further.
  for (size_t round = 0; round <= 2 * initial_.size(); ++round) {
    body_.parameters = {makeStepValue(DType::Real, timeShape)};
    for (const Tensor &x : initial_)
      body_.parameters.push_back(makeStepValue(DType::Real, x.shape()));
    body_.results =
        function_(body_.parameters[0], {body_.parameters.begin() + 1, body_.parameters.end()});
    if (body_.results.size() != initial_.size())
      throw Error(ErrorKind::BadUsage,
                  fmt::format("the function of {} returns {} tensors, but its state has {}", name_,
                              body_.results.size(), initial_.size()));
    bool widens = false;
    for (size_t i = 0; i < initial_.size(); ++i) {
      Tensor &result = body_.results[i];
      const Shape both = broadcastShapes(result.shape(), initial_[i].shape());
      widens |= !broadcastsTo(result.shape(), initial_[i].shape());
      initial_[i] = expand(initial_[i], both);
      result = expand(cast(result, DType::Real), both);
    }
    if (!widens)
      return;
  }
  throw Error(
      ErrorKind::ShapeMismatch,
      fmt::format("the function of {} returns a larger shape than any state it is given", name_));
}

/// For a state whose tensors have one shape.
std::vector<bool> System::keptAxes() const {
  const Shape &shape = initial_.front().shape();
  std::vector<TrackedAxes> parameters;
  for (const Tensor &x : body_.parameters) {
    TrackedAxes &own = parameters.emplace_back();
    for (int64_t axis = 0; axis < x.rank(); ++axis)
      if (!isStaticOne(x.size(axis)))
        own.push_back({static_cast<int32_t>(shape.rank() - x.rank() + axis), axis});
  }
  std::vector<bool> kept;
  for (const Size &size : shape)
    kept.push_back(!isStaticOne(size));
  for (const TrackedAxes &result :
       followAxes(body_, parameters, [&](const TrackedAxis &own) { kept[own.tag] = false; }))
    for (const TrackedAxis &own : result)
      kept[own.tag] = kept[own.tag] && own.axis == own.tag;
  return kept;
}

// The function is tried on a state of one shape, and then with a time for each lane. Either may be
// more than it was written for, and there are then no lanes.
bool System::findLanes() {
  const State narrow = initial_;
  Shape common;
  for (const Tensor &x : narrow)
    common = broadcastShapes(common, x.shape());
  auto hasCommonShape = [&](const Tensor &x) { return compatible(x.shape(), common); };
  if (!std::ranges::all_of(narrow, hasCommonShape)) {
    for (Tensor &x : initial_)
      x = expand(x, common);
    trace({});
  }
  if (!std::ranges::all_of(initial_, hasCommonShape))
    return false;

  isLane_ = keptAxes();
  // A time broadcasts with any part of the state only along its last axes.
  int64_t first = common.rank();
  while (first > 0 && (isLane_[first - 1] || isStaticOne(common[first - 1])))
    --first;
  if (readsTime_)
    std::fill_n(isLane_.begin(), first, false);
  lanes_ = common;
  for (int64_t axis = 0; axis < common.rank(); ++axis) {
    if (isLane_[axis] || isStaticOne(common[axis]))
      continue;
    lanes_ = lanes_.with(axis, 1);
    if (std::ranges::any_of(narrow, [&](const Tensor &x) {
          return isStaticOne(withRank(x, common.rank()).size(axis));
        }))
      return false;
  }
  if (std::ranges::count(isLane_, true) == 0)
    return false;
  if (!readsTime_)
    return true;
  trace(common.last(common.rank() - first));
  if (!std::ranges::all_of(initial_, hasCommonShape))
    return false;
  return std::ranges::equal(isLane_, keptAxes(), std::less_equal());
}

std::vector<int64_t> System::ownAxes(const Tensor &x) const {
  std::vector<int64_t> axes;
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    if (isLane_.empty() || !isLane_[axis])
      axes.push_back(axis);
  return axes;
}

int64_t System::sizeInLane(const Tensor &x) const {
  int64_t count = 1;
  for (int64_t axis : ownAxes(x))
    count *= int64_t{x.size(axis)};
  return count;
}

int64_t System::order() const {
  int64_t order = 0;
  for (const Tensor &x : initial_)
    order += sizeInLane(x);
  return order;
}

State System::operator()(const Tensor &time, const State &state) const {
  const Tensor &own = body_.parameters.front();
  State arguments{readsTime_ ? reshape(time, own.shape()) : own};
  arguments.insert(arguments.end(), state.begin(), state.end());
  Batcher substitute;
  for (size_t i = 0; i < arguments.size(); ++i)
    substitute.replace(body_.parameters[i], arguments[i]);
  State results;
  for (const Tensor &result : body_.results)
    results.push_back(substitute(result));
  return results;
}

State System::derivative(const Tensor &time, const State &state, const Tensor &timeDirection,
                         const State &directions) const {
  const derivatives::Plain withoutGuards(true);
  State moved, tangents;
  Batcher substitute;
  for (size_t i = 0; i <= state.size(); ++i) {
    const Tensor &own = body_.parameters[i];
    if (i > 0 || readsTime_)
      substitute.replace(own, i > 0 ? state[i - 1] : reshape(time, own.shape()));
    if (const Tensor &direction = i > 0 ? directions[i - 1] : timeDirection; direction.defined()) {
      moved.push_back(own);
      tangents.push_back(expand(direction, own.shape()));
    }
  }
  State results = derivatives::pushForward(body_.results, moved, tangents, {pinsOfState});
  for (Tensor &result : results)
    if (result.defined())
      result = substitute(result);
  return results;
}

bool System::isAffine() const {
  const derivatives::Plain withoutGuards(true);
  const State state(body_.parameters.begin() + 1, body_.parameters.end());
  auto isFlat = [&](const Tensor &x) {
    const Node &node = *rawNode(x);
    return (node.op->has(Flat) || node.dtype != DType::Real) && reads({&x, 1}, state);
  };
  State slopes = derivatives::pushForward(body_.results, state, initial_);
  std::erase_if(slopes, [](const Tensor &x) { return !x.defined(); });
  return !reads(slopes, state) && std::ranges::none_of(body_.graph(), isFlat);
}

Tensor System::ownRate(size_t position) const {
  return ratioOf(body_.results[position], body_.parameters[position + 1], body_.parameters);
}

Tensor System::laneSum(const Tensor &x) const {
  return isLane_.empty() ? sum(x) : sum(x, ownAxes(x), {.keepDims = true});
}

Tensor System::toRows(const State &state) const {
  State parts;
  for (size_t i = 0; i < state.size(); ++i) {
    const Tensor x = expand(state[i].defined() ? state[i] : 0.0, initial_[i].shape());
    std::vector<int64_t> order;
    for (bool isLane : {true, false})
      for (int64_t axis = 0; axis < x.rank(); ++axis)
        if ((!isLane_.empty() && isLane_[axis]) == isLane)
          order.push_back(axis);
    parts.push_back(reshape(permute(x, order), {ones(lanes_).numel(), -1}));
  }
  return cat(parts, 1);
}

// The transpose of a permutation of elements is its inverse.
State System::fromRows(const Tensor &rows) const {
  const State state(body_.parameters.begin() + 1, body_.parameters.end());
  State parts;
  for (const std::optional<Adjoint> &part :
       derivatives::pullBack({toRows(state)}, {Adjoint{rows}}, state))
    parts.push_back(part->selected());
  return parts;
}

Tensor System::jacobian(const Tensor &time, const State &state) const {
  const int64_t size = order();
  const Tensor direction = makeStepValue(DType::Real, {ones(lanes_).numel(), size});
  Batcher columns({size});
  columns.replace(direction, expand(unsqueeze(eye(size), 1), Shape{size} + direction.shape()));
  return permute(columns.expanded(toRows(derivative(time, state, {}, fromRows(direction)))),
                 {1, 2, 0});
}

// Written out, it has no pivoting. That suits a matrix near the identity, and a step that fails for
// the lack of it is taken again as a shorter one.
JacobianSolver::JacobianSolver(const System &system, const Tensor &time, const State &state,
                               double diagonal, const Tensor &factor)
    : system_(system) {
  const int64_t size = system.order();
  if (size != std::ssize(state) || size > largestWrittenOut) {
    inverse_ =
        inverse(diagonal * eye(size) + reshape(factor, {-1, 1, 1}) * system.jacobian(time, state));
    return;
  }
  factors_.assign(size, State(size));
  for (int64_t j = 0; j < size; ++j) {
    State direction(size);
    direction[j] = 1.0;
    const State column = system.derivative(time, state, {}, direction);
    for (int64_t i = 0; i < size; ++i)
      if (column[i].defined())
        factors_[i][j] = factor * column[i];
    factors_[j][j] = factors_[j][j].defined() ? diagonal + factors_[j][j] : diagonal;
  }
  for (int64_t k = 0; k < size; ++k) {
    factors_[k][k] = 1.0 / factors_[k][k];
    for (int64_t i = k + 1; i < size; ++i) {
      if (!factors_[i][k].defined())
        continue;
      factors_[i][k] *= factors_[k][k];
      for (int64_t j = k + 1; j < size; ++j)
        if (Tensor &cell = factors_[i][j]; factors_[k][j].defined())
          cell = (cell.defined() ? cell : 0.0) - factors_[i][k] * factors_[k][j];
    }
  }
}

State JacobianSolver::operator()(State right) const {
  if (inverse_.defined())
    return system_.fromRows(squeeze(matmul(inverse_, unsqueeze(system_.toRows(right), -1)), -1));
  auto subtract = [&](size_t i, size_t begin, size_t end) {
    for (size_t j = begin; j < end; ++j)
      if (factors_[i][j].defined())
        right[i] -= factors_[i][j] * right[j];
  };
  for (size_t i = 0; i < right.size(); ++i)
    subtract(i, 0, i);
  for (size_t i = right.size(); i-- > 0;) {
    subtract(i, i + 1, right.size());
    right[i] *= factors_[i][i];
  }
  return right;
}

} // namespace ppl::detail
