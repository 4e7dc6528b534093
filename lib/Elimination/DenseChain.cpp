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

Tensor logsOf(const GatedLog &table) {
  return table.gate.defined() ? where(table.gate == 0, impossible, table.log) : table.log;
}

/// The product of some tables. One that the model gave as probabilities stays so, in the gate, and
/// needs no logarithm. A product of two such might underflow.
Weights productInGates(const std::vector<Weights> &tables) {
  auto breadth = [](const Weights &x) { return x.chance.defined() ? x.chance.axes.size() + 1 : 0; };
  const auto widest = std::ranges::max_element(tables, {}, breadth);
  Weights product{{{}, 0.0}, {}};
  for (auto next = tables.begin(); next != tables.end(); ++next) {
    const auto &[axes, p] = next->chance;
    if (!p.defined())
      product = multiply(product, *next);
    else if (next == widest)
      product = multiply(product, {{{}, 0.0}, next->chance});
    else
      product =
          multiply(product, {{axes, log(where(p == 0, 1.0, p))}, {axes, where(p == 0, p, 1.0)}});
  }
  return product;
}

Weights productInLogs(const std::vector<Weights> &tables) {
  return std::accumulate(tables.begin(), tables.end(), Weights{{{}, 0.0}, {}}, multiply);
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
                       const std::array<std::vector<Weights>, 2> &ends, const AxisIds &plates)
    : graph_(graph), tracks_(chain.tracks), heads_(chain.boundary(&Track::heads)),
      lasts_(chain.boundary(&Track::lasts)), ends_(ends) {
  AxisId time = tracks_.front().time;
  // The older digits only shift by one place.
  for (const Track &track : tracks_) {
    before_.insert(before_.end(), track.lags.begin() + 1, track.lags.end());
    after_.push_back(track.lags[0]);
    for (size_t lag = 1; lag < track.heads.size(); ++lag) {
      after_.push_back(graph.addVariable(graph.variable(track.lags[lag])));
      links_.push_back(agreement(graph, track.lags[lag], after_.back()));
    }
  }
  AxisIds all;
  for (const std::vector<Weights> &end : ends)
    for (const Weights &table : end)
      all = unite(all, table.axes());
  for (const Factor &factor : chain.steps)
    all = unite(all, factor.table.axes());
  batch_ = without(unite(all, plates), sorted(before_ + after_ + heads_ + lasts_ + AxisIds{time}));
  graph.checkSize(batch_ + before_ + after_);
  graph.checkSize(batch_ + after_ + AxisIds{time});
  for (const Factor &factor : chain.steps) {
    AxisIds axes = factor.table.axes();
    (without(axes, sorted(before_)) == axes ? nodes_ : links_).push_back(factor.table);
  }
}

std::array<GatedLog, 3> DenseChain::tables(Weights (*product)(const std::vector<Weights> &)) const {
  const AxisId time = tracks_.front().time;
  const Size states = graph_.shapeOf(after_).numel(), steps = graph_.shapeOf({time})[0];
  auto dense = [&](const Weights &table, const AxisIds &axes, const Shape &shape) {
    graph_.checkSize(batch_ + axes);
    auto one = [&](const Named &x) {
      return reshape(expand(align(x, batch_ + axes), graph_.shapeOf(batch_ + axes)),
                     graph_.shapeOf(batch_) + shape);
    };
    return GatedLog{one(table.log), table.gate.defined() ? one(table.gate) : Tensor()};
  };
  GatedLog first = dense(product(ends_[0]), heads_, {states});
  GatedLog emissions = dense(product(nodes_), after_ + AxisIds{time}, {states, steps});
  if (!ends_[1].empty()) {
    const GatedLog last = dense(productInLogs(ends_[1]), lasts_, {states, 1});
    const Tensor isLast = arange(steps) == Tensor(steps - 1);
    emissions.log += where(isLast, last.log, 0.0);
    if (last.gate.defined())
      emissions.gate =
          (emissions.gate.defined() ? emissions.gate : 1.0) * where(isLast, last.gate, 1.0);
    // An open number of steps may be zero.
    if (steps.isSymbolic()) {
      const Tensor isFirst = Tensor(steps) == 0;
      first.log += where(isFirst, squeeze(last.log, -1), 0.0);
      if (last.gate.defined())
        first.gate =
            (first.gate.defined() ? first.gate : 1.0) * where(isFirst, squeeze(last.gate, -1), 1.0);
    }
  }
  const Weights links = product(links_);
  return {first, emissions,
          std::ranges::binary_search(links.axes(), time)
              ? dense(links, before_ + after_ + AxisIds{time}, {states, states, steps})
              : dense(links, before_ + after_, {states, states, 1})};
}

std::pair<Tensor, Tensor> DenseChain::logsByPosition() const {
  const auto [first, emissions, transitions] = tables(productInLogs);
  const Tensor links = logsOf(transitions);
  return {cat({unsqueeze(logsOf(first), -1), logsOf(emissions)}, -1),
          isStaticOne(links.size(-1)) ? links : cat({zeros(links.shape().with(-1, 1)), links}, -1)};
}

Weights DenseChain::sum() const {
  const auto [first, emissions, transitions] = tables(productInGates);
  return {{batch_, chain(first, emissions, transitions)}, {}};
}

Weights DenseChain::best() const {
  const auto [emissions, transitions] = logsByPosition();
  Tensor scores = forward(emissions, transitions, /*bestOnly=*/true);
  return {{batch_, max(select(scores, 0, -1), -1)}, {}};
}

void DenseChain::assign(const FactorGraph::Noise &noise, Assignment &assignment) const {
  const auto [nodes, links] = logsByPosition();
  Named emissions = fixVariables({batch_, nodes}, assignment);
  Tensor transitions = fixVariables({batch_, links}, assignment).value;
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
