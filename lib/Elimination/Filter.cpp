#include "Elimination/Filter.h"

#include "Tensor/Regions/Recurrence.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>

namespace ppl::detail {

namespace {

Named add(const Named &a, const Named &b) {
  return zip(a, b, [](const Tensor &x, const Tensor &y) { return x + y; });
}

/// Divides weights that are kept as logs. A zero divisor counts as 1, as that case is never used.
Named divide(const Named &a, const Named &b) {
  return zip(a, b, [](const Tensor &x, const Tensor &y) { return x - where(isFinite(y), y, 0.0); });
}

Axes positionsOf(const Named &x, const AxisIds &axes) {
  std::vector<int64_t> positions;
  for (AxisId axis : axes)
    positions.push_back(x.position(axis));
  return positions;
}

Named logSum(const Named &x, const AxisIds &variables) {
  return {without(x.axes, variables), logsumexp(x.value, positionsOf(x, variables))};
}

AxisIds variablesIn(const Named &x) {
  return {x.axes.begin(), std::ranges::find_if(x.axes, FactorGraph::isPlate)};
}

/// A table in which each variable of `from` has become that of `to`.
Named renamed(const Named &table, const AxisIds &from, const AxisIds &to) {
  AxisIds axes = table.axes;
  for (AxisId &axis : axes)
    if (const auto found = std::ranges::find(from, axis); found != from.end())
      axis = to[found - from.begin()];
  return name(table.value, axes);
}

/// The variables of the tracks of one scan. The first four list the same states at different times.
struct Memory {
  Memory(const FactorGraph &graph, AxisId time) {
    for (const Track &track : graph.tracks()) {
      if (track.time != time)
        continue;
      heads.insert(heads.end(), track.heads.begin(), track.heads.end());
      before.insert(before.end(), track.lags.begin() + 1, track.lags.end());
      after.insert(after.end(), track.lags.begin(), track.lags.end() - 1);
      lasts.insert(lasts.end(), track.lasts.begin(), track.lasts.end());
      oldest = unite(oldest, {track.lags.back()});
    }
  }

  /// Before the scan, before a step, after the step, and after the scan.
  AxisIds heads, before, after, lasts;
  /// Those of `before` that are not in `after`.
  AxisIds oldest;
};

class Filter {
public:
  Filter(const FactorGraph &graph, const AxisIds &scans)
      : terms(graph.factors().size()), graph_(graph), scans_(scans),
        lastUses_(graph.variableCount()) {
    for (size_t i = 0; i < graph.factors().size(); ++i)
      for (AxisId variable : variablesOf(graph.factors()[i].table))
        lastUses_[variable] = i;
    // The states before a chain are needed until its first factor.
    for (const Track &track : graph.tracks())
      for (AxisId head : track.heads)
        lastUses_[head] = std::max(lastUses_[head], rangeOf(track.time).first);
    absorbAll(0, terms.size());
  }

  std::vector<Named> terms;

private:
  bool isIn(size_t position, AxisId plate) const {
    return std::ranges::binary_search(graph_.factors()[position].plates, plate);
  }
  /// The positions of the factors in a scan.
  std::pair<size_t, size_t> rangeOf(AxisId time) const {
    size_t begin = 0, end = terms.size();
    while (begin < end && !isIn(begin, time))
      ++begin;
    while (begin < end && !isIn(end - 1, time))
      --end;
    return {begin, end};
  }
  /// Those of some plates that are not being taken a step at a time.
  AxisIds openPlates(AxisIds plates) const {
    std::erase_if(plates, [&](AxisId plate) { return steps_.contains(plate); });
    return plates;
  }
  AxisIds platesOf(AxisId variable) const { return openPlates(graph_.variable(variable).plates); }

  /// The variables outside a scan that its factors hold, and its heads.
  AxisIds handedOn(AxisId time) const {
    AxisIds variables;
    for (auto [position, end] = rangeOf(time); position < end; ++position)
      variables = unite(variables, variablesOf(graph_.factors()[position].table));
    std::erase_if(variables, [&](AxisId variable) {
      return std::ranges::binary_search(graph_.variable(variable).plates, time);
    });
    for (AxisId head : Memory(graph_, time).heads)
      variables = unite(variables, {head});
    return variables;
  }

  void absorbAll(size_t position, size_t end) {
    while (position < end) {
      // A scan whose steps share no variable is a plate like any other.
      const auto time = std::ranges::find_if(scans_, [&](AxisId scan) {
        return isIn(position, scan) && !steps_.contains(scan) && !handedOn(scan).empty();
      });
      if (time == scans_.end()) {
        terms[position] = absorb(position);
        ++position;
      } else {
        absorbSteps(*time);
        position = rangeOf(*time).second;
      }
    }
  }

  /// Absorbs one step of a scan, in a loop that carries the belief about what the steps share.
  void absorbSteps(AxisId time) {
    const auto [begin, end] = rangeOf(time);
    auto require = [&](bool holds) {
      if (!holds)
        throw Error(ErrorKind::Unsupported, "the steps share states that lie in different plates",
                    graph_.factors()[begin].location);
    };
    const Memory memory(graph_, time);
    const Named joint = takeBeliefs(handedOn(time));
    const AxisIds plates = platesOf(variablesIn(joint).front());
    for (AxisId variable : variablesIn(joint))
      require(platesOf(variable) == plates);
    for (AxisId head : memory.heads)
      require(lastUses_[head] <= begin &&
              std::ranges::none_of(beliefs_, [&](const Named &other) { return other.has(head); }));

    Named first = renamed(joint, memory.heads, memory.before);
    const AxisIds axes = unite(first.axes, plates);
    const Shape shape = graph_.shapeOf(axes);
    Loop loop{graph_.shapeOf({time})[0], makeStepIndex(), {}};
    const Tensor previous = makeStepValue(DType::Real, shape);
    AxisIds held = variablesIn(first);
    for (AxisId variable : memory.after)
      held = unite(held, {variable});

    const std::vector<size_t> lastUses = lastUses_;
    const size_t others = beliefs_.size();
    for (AxisId variable : held)
      lastUses_[variable] = SIZE_MAX;
    steps_[time] = loop.index;
    beliefs_.push_back({axes, previous});
    absorbAll(begin, end);
    Named next = takeBeliefs(held);
    steps_.erase(time);
    lastUses_ = lastUses;

    if (!memory.oldest.empty())
      next = logSum(next, memory.oldest);
    next = renamed(next, memory.after, memory.before);
    require(beliefs_.size() == others && std::ranges::includes(axes, next.axes));
    loop.carries = {
        {previous, expand(align(first, axes), shape), expand(align(next, axes), shape)}};
    StepStacker stack(loop);
    for (Named &term : std::span(terms).subspan(begin, end - begin))
      if (term.defined()) {
        term.axes.insert(term.axes.begin(), time);
        term = name(stack.expanded(term.value), term.axes);
      }
    const Named last{axes, select(stack.expanded(loop.carries[0].next), 0, -1)};
    beliefs_.push_back(renamed(last, memory.before, memory.lasts));
    forget(end - 1);
  }

  Named absorb(size_t position) {
    const Factor &factor = graph_.factors()[position];
    Named term = factor.table.logs();
    for (const auto &[time, step] : steps_)
      term = pick(term, time, {{}, step});
    const AxisIds plates = openPlates(factor.plates);
    const AxisIds axes = unite(term.axes, plates);
    term = {axes, expand(align(term, axes), graph_.shapeOf(axes))};

    const AxisIds variables = variablesIn(term);
    auto isOwn = [&](AxisId variable) { return graph_.variable(variable).site == factor.site; };
    if (std::ranges::any_of(variables, isOwn))
      beliefs_.push_back(std::exchange(term, {}));
    while (term.defined() && !variablesIn(term).empty())
      term = condition(term);
    forget(position);
    return term;
  }

  /// The variables of a table that lie in the most plates.
  AxisIds innermostOf(const Named &table) const {
    AxisIds variables = variablesIn(table);
    auto depthOf = [&](AxisId variable) { return platesOf(variable).size(); };
    size_t depth = 0;
    for (AxisId variable : variables)
      depth = std::max(depth, depthOf(variable));
    std::erase_if(variables, [&](AxisId variable) { return depthOf(variable) < depth; });
    return variables;
  }

  /// Removes the beliefs about some variables, and about those that are tied to them, and returns
  /// their product.
  Named takeBeliefs(AxisIds variables) {
    Named joint{{}, 0.0};
    auto isTied = [&](const Named &belief) {
      const AxisIds own = innermostOf(belief);
      return without(own, variables).size() < own.size();
    };
    for (auto tied = std::ranges::find_if(beliefs_, isTied); tied != beliefs_.end();
         tied = std::ranges::find_if(beliefs_, isTied)) {
      variables = unite(variables, innermostOf(*tied));
      graph_.checkSize(unite(joint.axes, tied->axes));
      joint = add(joint, *tied);
      beliefs_.erase(tied);
    }
    return joint;
  }

  /// The running sums of a term over some plates, flattened, with or without the present element.
  Named runningSum(const Named &term, const AxisIds &plates, bool inclusive) const {
    AxisIds order = without(term.axes, plates);
    const Shape rest = graph_.shapeOf(order);
    order.insert(order.end(), plates.begin(), plates.end());
    Tensor sums = cumsum(reshape(align(term, order), rest + Shape{graph_.shapeOf(plates).numel()}));
    if (!inclusive)
      sums = cat({zeros(rest + Shape{1}), slice(sums, -1, 0, -1)}, -1);
    return name(reshape(sums, graph_.shapeOf(order)), order);
  }

  /// Updates the belief about a term's innermost variables, and returns the term without them.
  Named condition(const Named &term) {
    const Named belief = takeBeliefs(innermostOf(term));
    const AxisIds variables = innermostOf(belief);
    // All elements along these plates share the variables, so each is conditioned on the earlier.
    const AxisIds shared = without(without(term.axes, variablesIn(term)), belief.axes);
    const Named total{without(term.axes, shared), sum(term.value, positionsOf(term, shared))};
    graph_.checkSize(unite(belief.axes, term.axes));
    const Named joint = add(belief, total), evidence = logSum(joint, variables);
    beliefs_.push_back(divide(joint, evidence));
    if (shared.empty())
      return evidence;
    return divide(logSum(add(belief, runningSum(term, shared, true)), variables),
                  logSum(add(belief, runningSum(term, shared, false)), variables));
  }

  /// Sums out each variable that no later factor, and no belief about inner variables, mentions.
  void forget(size_t position) {
    auto isSpent = [&](AxisId variable) {
      return lastUses_[variable] <= position &&
             std::ranges::none_of(beliefs_, [&](const Named &belief) {
               return belief.has(variable) &&
                      !std::ranges::binary_search(innermostOf(belief), variable);
             });
    };
    for (size_t i = 0; i < beliefs_.size(); ++i) {
      AxisIds spent = innermostOf(beliefs_[i]);
      std::erase_if(spent, [&](AxisId variable) { return !isSpent(variable); });
      if (spent.empty())
        continue;
      const Named joint = takeBeliefs(spent);
      if (innermostOf(joint) != spent)
        beliefs_.push_back(logSum(joint, spent));
      // The list has changed, so the search starts again.
      i = SIZE_MAX;
    }
  }

  const FactorGraph &graph_;
  const AxisIds &scans_;
  /// The placeholder for the step of each scan that is being taken a step at a time.
  std::map<AxisId, Tensor> steps_;
  std::vector<size_t> lastUses_;
  /// Log probabilities of variables that lie in the same plates, given the factors so far and the
  /// variables in fewer plates.
  std::vector<Named> beliefs_;
};

} // namespace

std::vector<Named> filterTerms(const FactorGraph &graph, const AxisIds &scans) {
  return Filter(graph, scans).terms;
}

} // namespace ppl::detail
