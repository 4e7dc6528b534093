#include "Elimination/Filter.h"

#include "ppl/Tensor/Operations.h"

#include <algorithm>

namespace ppl::detail {

namespace {

Named add(const Named &a, const Named &b) {
  return zip(a, b, [](const Tensor &x, const Tensor &y) { return x + y; });
}

/// The log of a conditional weight. Where what it is conditional on cannot happen, it is never
/// used.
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

class Filter {
public:
  explicit Filter(const FactorGraph &graph) : graph_(graph), lastUses_(graph.variableCount()) {
    for (size_t i = 0; i < graph.factors().size(); ++i)
      for (AxisId variable : variablesOf(graph.factors()[i].table))
        lastUses_[variable] = i;
  }

  Named absorb(size_t position) {
    const Factor &factor = graph_.factors()[position];
    Named term = factor.table.logs();
    AxisIds plates = factor.plates;
    std::ranges::sort(plates);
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

private:
  /// The variables of a table that lie in the most plates.
  AxisIds innermostOf(const Named &table) const {
    AxisIds variables = variablesIn(table);
    auto depthOf = [&](AxisId variable) { return graph_.variable(variable).plates.size(); };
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

  /// The sums of a term over all its elements along some plates up to each one, or before it.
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
    // The elements along these plates share the variables, so each tells of the next.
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
  std::vector<size_t> lastUses_;
  /// Log probabilities of variables that lie in the same plates, given the factors so far and the
  /// variables in fewer plates.
  std::vector<Named> beliefs_;
};

} // namespace

std::vector<Named> filterTerms(const FactorGraph &graph) {
  Filter filter(graph);
  std::vector<Named> terms;
  for (size_t i = 0; i < graph.factors().size(); ++i)
    terms.push_back(filter.absorb(i));
  return terms;
}

} // namespace ppl::detail
