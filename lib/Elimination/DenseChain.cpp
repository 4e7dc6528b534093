#include "Elimination/DenseChain.h"

#include "Tensor/Regions/Recurrence.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace ppl::detail {

namespace {

constexpr double impossible = -std::numeric_limits<double>::infinity();

AxisIds operator+(AxisIds a, const AxisIds &b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

AxisIds sorted(AxisIds axes) {
  std::ranges::sort(axes);
  return axes;
}

/// Applies `function` to the tables' logs and then, with its flag set, to their gates. A missing
/// gate is passed as ones, and the result has no gate if no table has one.
template <class Function>
GatedLog mapGated(const std::vector<GatedLog> &tables, Function function) {
  std::vector<Tensor> logs;
  std::vector<Tensor> gates;
  for (const GatedLog &table : tables) {
    logs.push_back(table.log);
    gates.push_back(table.gate.defined() ? table.gate : ones(table.log.shape()));
  }
  bool gated = std::ranges::any_of(tables, &Tensor::defined, &GatedLog::gate);
  return {function(logs, false), gated ? function(gates, true) : Tensor()};
}

Tensor logsOf(const GatedLog &table) {
  return table.gate.defined() ? where(table.gate == 0, impossible, table.log) : table.log;
}

/// Selects one step from an array whose last axis has the steps, or has size 1 and serves all.
Tensor atStep(const Tensor &x, const Tensor &step) {
  if (isStaticOne(x.size(-1)))
    return squeeze(x, -1);
  return squeeze(gather(x, -1, padAfter(step, 0, x.rank())), -1);
}

/// The forward pass. Returns, as [step, ..., state], the log weight of all paths that end in each
/// state or, with `bestOnly`, that of the best.
Tensor forward(const Tensor &emissions, const Tensor &transitions, bool bestOnly) {
  Loop loop{emissions.size(-1), makeStepIndex(), {}};
  Shape shape = emissions.shape().dropLast(1);
  Tensor earlier = makeStepValue(DType::Real, shape);
  Tensor links = unsqueeze(earlier, -1) + atStep(transitions, loop.index);
  Tensor arriving = bestOnly ? max(links, -2) : logsumexp(links, -2);
  Tensor now = where(loop.index == 0, 0.0, arriving) + atStep(emissions, loop.index);
  loop.carries = {{earlier, zeros(shape), now}};
  return StepStacker(loop).expanded(now);
}

/// Traces a path back from the last step through the scores of forward(). Returns [step, ...].
Tensor backward(const Tensor &scores, const Tensor &transitions) {
  Size steps = scores.size(0);
  Loop loop{steps, makeStepIndex(), {}, /*backwards=*/true};
  Shape shape = transitions.shape().dropLast(3);
  Tensor later = makeStepValue(DType::Int, shape);
  Tensor isLast = loop.index == Tensor(steps - 1);
  Tensor links = atStep(transitions, where(isLast, 0, loop.index + 1));
  Tensor onward = squeeze(gather(links, -1, reshape(later, shape + Shape{1, 1})), -1);
  Tensor now = argmax(scores[loop.index] + where(isLast, 0.0, onward));
  loop.carries = {{later, expand(0, shape), now}};
  return StepStacker(loop).expanded(now);
}

} // namespace

AxisIds ChainFactors::boundary(AxisIds Track::*end) const {
  AxisIds all;
  for (const Track &track : tracks)
    all = all + track.*end;
  return all;
}

Weights agreement(const FactorGraph &graph, AxisId a, AxisId b) {
  return {name(where(eye(graph.variable(a).states), 0.0, impossible), {a, b}), {}};
}

Named fixVariables(Named x, const Assignment &assignment, AxisId except) {
  for (AxisId axis : AxisIds(x.axes))
    if (!FactorGraph::isPlate(axis) && axis != except)
      x = pick(x, axis, assignment.at(axis));
  return x;
}

Tensor gumbel(const FactorGraph::Noise &noise, const Shape &shape) {
  return noise ? -log(-log(noise(shape))) : 0.0;
}

DenseChain::DenseChain(FactorGraph &graph, const ChainFactors &chain,
                       const std::array<Weights, 2> &ends, const AxisIds &plates)
    : graph_(graph), tracks_(chain.tracks), heads_(chain.boundary(&Track::heads)) {
  AxisIds lasts = chain.boundary(&Track::lasts);
  AxisId time = tracks_.front().time;
  Weights nodes{{{}, 0.0}, {}};
  Weights links = nodes;
  // The digits of the state before and after a step. The older digits only shift by one place.
  AxisIds before;
  AxisIds after;
  for (const Track &track : tracks_) {
    before.insert(before.end(), track.lags.begin() + 1, track.lags.end());
    after.push_back(track.lags[0]);
    for (size_t lag = 1; lag < track.heads.size(); ++lag) {
      after.push_back(graph.addVariable(graph.variable(track.lags[lag])));
      links = multiply(links, agreement(graph, track.lags[lag], after.back()));
    }
  }
  AxisIds all = unite(ends[0].axes(), ends[1].axes());
  for (const Factor &factor : chain.steps)
    all = unite(all, factor.table.axes());
  batch_ = without(unite(all, plates), sorted(before + after + heads_ + lasts + AxisIds{time}));
  graph.checkSize(batch_ + before + after);
  graph.checkSize(batch_ + after + AxisIds{time});
  for (const Factor &factor : chain.steps) {
    AxisIds axes = factor.table.axes();
    Weights &part = without(axes, sorted(before)) == axes ? nodes : links;
    part = multiply(part, factor.table);
  }

  Shape lead = graph.shapeOf(batch_);
  Size states = graph.shapeOf(after).numel();
  Size steps = graph.shapeOf({time})[0];
  auto dense = [&](const Weights &table, const AxisIds &axes, const Shape &shape) {
    graph.checkSize(batch_ + axes);
    auto one = [&](const Named &x) {
      return reshape(expand(align(x, batch_ + axes), graph.shapeOf(batch_ + axes)), lead + shape);
    };
    return GatedLog{one(table.log), table.gate.defined() ? one(table.gate) : Tensor()};
  };
  emissions_ = mapGated(
      {dense(ends[0], heads_, {states, 1}), dense(nodes, after + AxisIds{time}, {states, steps})},
      [](const std::vector<Tensor> &x, bool) { return cat(x, -1); });
  if (!ends[1].axes().empty())
    emissions_ = mapGated({emissions_, dense(ends[1], lasts, {states, 1})},
                          [&](const std::vector<Tensor> &x, bool isGate) {
                            return where(arange(steps + 1) == Tensor(steps),
                                         isGate ? x[0] * x[1] : x[0] + x[1], x[0]);
                          });
  if (!std::ranges::binary_search(links.axes(), time))
    transitions_ = dense(links, before + after, {states, states, 1});
  else
    transitions_ = mapGated({dense(links, before + after + AxisIds{time}, {states, states, steps})},
                            [&](const std::vector<Tensor> &x, bool) {
                              return cat({ones(lead + Shape{states, states, 1}), x[0]}, -1);
                            });
}

Weights DenseChain::sum() const {
  auto gated = [](const GatedLog &table) {
    return GatedLog{table.log, table.gate.defined() ? table.gate : ones(table.log.shape())};
  };
  return {{batch_, chain(gated(emissions_), gated(transitions_))}, {}};
}

Weights DenseChain::best() const {
  Tensor scores = forward(logsOf(emissions_), logsOf(transitions_), /*bestOnly=*/true);
  return {{batch_, max(select(scores, 0, -1), -1)}, {}};
}

void DenseChain::assign(const FactorGraph::Noise &noise, Assignment &assignment) const {
  Named emissions = fixVariables({batch_, logsOf(emissions_)}, assignment);
  Tensor transitions = fixVariables({batch_, logsOf(transitions_)}, assignment).value;
  Tensor scores = forward(emissions.value, transitions, /*bestOnly=*/!noise);
  Tensor path = backward(scores + gumbel(noise, scores.shape()), transitions);

  const AxisIds &plates = emissions.axes;
  for (const Track &track : tracks_)
    for (size_t lag = 0; lag < track.heads.size(); ++lag) {
      Named own{{track.heads[lag]}, arange(graph_.variable(track.heads[lag]).states)};
      Tensor digits = flatten(expand(align(own, heads_), graph_.shapeOf(heads_)))[path];
      assignment[track.heads[lag]] = {plates, select(digits, 0, 0)};
      assignment[track.lasts[lag]] = {plates, select(digits, 0, -1)};
      AxisIds axes = AxisIds{track.time} + plates;
      assignment[track.lags[lag]] = name(slice(digits, 0, 1), axes);
      assignment[track.lags[lag + 1]] = name(slice(digits, 0, 0, -1), axes);
    }
}

} // namespace ppl::detail
