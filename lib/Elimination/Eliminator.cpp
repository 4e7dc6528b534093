#include "Elimination/Eliminator.h"

#include "Tensor/Graph/Interner.h"
#include "Tensor/Graph/Recording.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/format.h>

#include <algorithm>

namespace ppl::detail {

namespace {

AxisIds sortedSet(AxisIds axes) {
  std::ranges::sort(axes);
  axes.erase(std::unique(axes.begin(), axes.end()), axes.end());
  return axes;
}

AxisIds endsOf(const ChainFactors &chain) {
  return unite(sortedSet(chain.boundary(&Track::heads)), sortedSet(chain.boundary(&Track::lasts)));
}

/// The variables that a chain touches, which cannot be eliminated until it is.
AxisIds heldBy(const ChainFactors &chain) {
  AxisIds held = endsOf(chain);
  for (const Factor &factor : chain.steps)
    held = unite(held, variablesOf(factor.table));
  return held;
}

} // namespace

Eliminator::Eliminator(FactorGraph graph, Semiring semiring, std::optional<AxisId> first)
    : graph_(std::move(graph)), semiring_(semiring), first_(first) {
  for (size_t i = 0; i < graph_.tracks().size(); ++i)
    for (AxisId lag : graph_.tracks()[i].lags)
      trackOf_[lag] = i;
  for (const Factor &factor : graph_.factors())
    levels_[factor.plates].factors.push_back(factor);
  while (!levels_.empty()) {
    auto level = levels_.extract(levels_.begin());
    eliminateLevel(level.key(), std::move(level.mapped()));
  }
}

AxisIds Eliminator::summedIn(const Weights &table) const {
  AxisIds variables = variablesOf(table);
  std::erase_if(variables, [&](AxisId axis) { return axis < first_.value_or(0); });
  return variables;
}

void Eliminator::eliminateLevel(const AxisIds &plates, Level level) {
  FactorPool pool(graph_);
  std::unordered_map<AxisId, int> waitsFor;
  auto offer = [&](const AxisIds &variables) {
    for (AxisId axis : variables)
      if (graph_.variable(axis).plates == plates && !trackOf_.contains(axis) && waitsFor[axis] == 0)
        pool.offer(axis);
  };
  for (const ChainFactors &chain : level.chains)
    for (AxisId axis : heldBy(chain))
      ++waitsFor[axis];
  for (Factor &factor : level.factors) {
    offer(summedIn(factor.table));
    pool.add(std::move(factor));
  }

  // A chain may depend on the end of an earlier one, so the later goes first.
  std::ranges::sort(level.chains, std::greater<>(), [](const ChainFactors &chain) {
    return std::pair(chain.tracks[0].time, chain.tracks[0].lags[0]);
  });
  for (const ChainFactors &chain : level.chains) {
    AxisIds held = heldBy(chain);
    AxisIds ends = endsOf(chain);
    // First sum out variables no costlier than a step, or the chain is swept for each state.
    int64_t bound = pool.costOf(unite(ends, pool.neighbours(ends)));
    while (std::optional<AxisId> variable = pool.next(bound))
      eliminateVariable(*variable, pool);
    AxisIds added = eliminateChain(chain, plates, pool);
    for (AxisId axis : held)
      --waitsFor[axis];
    offer(unite(without(held, ends), added));
  }
  while (std::optional<AxisId> variable = pool.next())
    eliminateVariable(*variable, pool);
  gatherChains(plates, pool);
  for (Factor &factor : pool.takeAll())
    multiplyAlongPlates(std::move(factor));
}

void Eliminator::eliminateVariable(AxisId variable, FactorPool &pool) {
  std::vector<Factor> factors = pool.take({variable});
  Factor joined = join(factors);
  steps_.emplace_back(Summed{variable, joined.table});
  const Size &states = graph_.variable(variable).states;
  bool keepsGate = summedIn(joined.table).size() > 1;
  if (semiring_ == Semiring::Max)
    joined.table = maxOut(joined.table, variable);
  else if (factors.size() == 2 && factors[0].table.chance.defined() &&
           factors[1].table.chance.defined())
    joined.table = sumOutChances(factors[0].table, factors[1].table, variable, states,
                                 keepsGate && joined.table.gate.defined());
  else
    joined.table = sumOut(joined.table, variable, states, keepsGate);
  pool.add(std::move(joined));
}

AxisIds Eliminator::eliminateChain(const ChainFactors &chain, const AxisIds &plates,
                                   FactorPool &pool) {
  Factor result = chain.steps.front();
  AxisIds heads = sortedSet(chain.boundary(&Track::heads));
  AxisIds lasts = sortedSet(chain.boundary(&Track::lasts));
  for (AxisId last : lasts)
    if (trackOf_.contains(last))
      rejectCrossing(result);

  // A factor that holds both ends keeps copies of the heads, which are summed out later.
  AxisIds copies;
  std::array<std::vector<Factor>, 2> ends{std::vector<Factor>(), pool.take(lasts)};
  for (Factor &factor : ends[1])
    for (AxisId head : without(heads, without(heads, factor.table.axes()))) {
      copies.push_back(graph_.addVariable(graph_.variable(head)));
      pool.add({factor.site, factor.location, plates, agreement(graph_, head, copies.back()),
                factor.scale});
      for (Named *part : {&factor.table.log, &factor.table.gate})
        if (part->has(head)) {
          part->axes[part->position(head)] = copies.back();
          *part = name(part->value, part->axes);
        }
    }
  ends[0] = pool.take(heads);

  std::array<std::vector<Weights>, 2> tables;
  for (size_t end = 0; end < 2; ++end)
    for (const Factor &factor : ends[end]) {
      requireSameScale(factor, result);
      tables[end].push_back(factor.table);
    }
  for (const Factor &factor : chain.steps)
    requireSameScale(result, factor);
  DenseChain dense(graph_, chain, tables, plates);
  result.plates = plates;
  result.table = semiring_ == Semiring::Max ? dense.best() : dense.sum();
  steps_.emplace_back(std::move(dense));
  pool.add(std::move(result));
  return copies;
}

void Eliminator::gatherChains(const AxisIds &plates, FactorPool &pool) {
  auto ownTrack = [&](AxisId axis) -> std::optional<size_t> {
    auto found = trackOf_.find(axis);
    bool isOwn = found != trackOf_.end() && graph_.variable(axis).plates == plates;
    return isOwn ? std::optional(found->second) : std::nullopt;
  };
  std::set<size_t> left;
  for (Factor &factor : pool.takeAll()) {
    for (AxisId axis : variablesOf(factor.table))
      if (std::optional<size_t> track = ownTrack(axis))
        left.insert(*track);
    pool.add(std::move(factor));
  }

  // Tracks that share a factor are one chain.
  while (!left.empty()) {
    ChainFactors chain{{graph_.tracks()[left.extract(left.begin()).value()]}, {}};
    AxisId time = chain.tracks[0].time;
    for (size_t i = 0; i < chain.tracks.size(); ++i)
      for (Factor &factor : pool.take(chain.tracks[i].lags)) {
        for (AxisId axis : variablesOf(factor.table)) {
          std::optional<size_t> track = ownTrack(axis);
          if (track && left.erase(*track))
            chain.tracks.push_back(graph_.tracks()[*track]);
          if (!track && std::ranges::binary_search(graph_.variable(axis).plates, time))
            rejectCrossing(factor);
        }
        chain.steps.push_back(std::move(factor));
      }
    levels_[without(plates, {time})].chains.push_back(std::move(chain));
  }
}

void Eliminator::multiplyAlongPlates(Factor factor) {
  LocationScope scope(factor.location);
  AxisIds variables = summedIn(factor.table);
  auto scaled = [&](const Tensor &log) {
    return factor.scale.defined() ? factor.scale * log : log;
  };
  if (first_ && variables.empty()) {
    const Named logs = factor.table.logs();
    remainder_.push_back({logs.axes, scaled(logs.value)});
    return;
  }
  AxisIds kept;
  for (AxisId axis : variables)
    kept = unite(kept, graph_.variable(axis).plates);
  if (!variables.empty() && kept == factor.plates)
    rejectCrossing(factor);
  for (AxisId axis : without(variablesOf(factor.table), variables))
    if (!std::ranges::includes(kept, graph_.variable(axis).plates))
      throw Error(ErrorKind::Intractable,
                  fmt::format("the guide enumerates '{}' in a plate, and the site ties it to one "
                              "that the model enumerates outside that plate; enumerate both in "
                              "the model, or both in the guide",
                              graph_.variable(axis).site),
                  factor.location)
          .atSite(factor.site);
  if (variables.empty())
    factor.table = {factor.table.logs(), {}};
  for (AxisId plate : without(factor.plates, kept))
    factor.table = productOut(factor.table, plate, graph_.shapeOf({plate})[0]);
  factor.plates = kept;
  if (!variables.empty())
    levels_[kept].factors.push_back(std::move(factor));
  else
    total_.log += scaled(factor.table.log.value);
}

Factor Eliminator::join(std::vector<Factor> factors) {
  AxisIds all;
  for (const Factor &factor : factors) {
    requireSameScale(factors.front(), factor);
    all = unite(all, factor.table.axes());
  }
  graph_.checkSize(all);
  // Multiply the tables with the fewest axes first, so that they are broadcast only once.
  std::multimap<size_t, Factor *> bySize;
  for (Factor &factor : factors)
    bySize.emplace(factor.table.axes().size(), &factor);
  Factor joined = *bySize.rbegin()->second;
  LocationScope scope(joined.location);
  joined.table = bySize.begin()->second->table;
  for (auto next = std::next(bySize.begin()); next != bySize.end(); ++next)
    joined.table = multiply(joined.table, next->second->table);
  return joined;
}

void Eliminator::requireSameScale(const Factor &a, const Factor &b) {
  if (!a.scale.defined() && !b.scale.defined())
    return;
  Tensor x = a.scale.defined() ? a.scale : 1.0;
  Tensor y = b.scale.defined() ? b.scale : 1.0;
  if (computeTheSame(x, y))
    return;
  constexpr double rounding = 1e-12;
  Recording::Check check{
      ErrorKind::EnumerationScale,
      fmt::format("the site is summed together with '{}', so their scales must have the ratio 1",
                  a.site),
      abs(y / x - 1) <= rounding,
      y / x,
      0,
      b.location};
  if (check.holds.isAbstract() && !dependsOnLatent(check.holds)) {
    total_.checks.emplace_back(b.site, std::move(check));
    return;
  }
  if (check.holds.isAbstract() || !nodeOf(check.holds).integers()[0])
    throw Error(ErrorKind::EnumerationScale,
                fmt::format("the site is summed together with '{}', but has another scale; scale "
                            "an enumerated site and all that depends on it alike, and subsample no "
                            "plate below one",
                            a.site),
                b.location)
        .atSite(b.site);
  if (Recording *recording = Recording::current())
    recording->repeatAtBind(std::move(check));
}

void Eliminator::rejectCrossing(const Factor &factor) const {
  std::set<std::string> uses;
  for (AxisId axis : variablesOf(factor.table)) {
    const Variable &variable = graph_.variable(axis);
    std::vector<std::string> names;
    for (AxisId plate : variable.plates)
      names.push_back(graph_.plateName(plate));
    if (!names.empty())
      uses.insert(fmt::format("'{}' in '{}'", variable.site, fmt::join(names, "' and '")));
  }
  throw Error(ErrorKind::Intractable,
              fmt::format("the site ties together the enumerated sites {}, so that no order of "
                          "summing keeps the elements of those plates apart; nest the plates, or "
                          "loop over the smaller",
                          fmt::join(uses, ", ")),
              factor.location)
      .atSite(factor.site);
}

Assignment Eliminator::assign(const FactorGraph::Noise &noise) const {
  Assignment assignment;
  for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
    const auto *summed = std::get_if<Summed>(&*step);
    if (!summed) {
      std::get<DenseChain>(*step).assign(noise, assignment);
      continue;
    }
    AxisId variable = summed->variable;
    const AxisIds &plates = graph_.variable(variable).plates;
    AxisIds axes = unite({variable}, plates);
    Shape shape = graph_.shapeOf(axes);
    Tensor scores = align(fixVariables(summed->table.logs(), assignment, variable), axes);
    assignment[variable] = {plates, argmax(expand(scores, shape) + gumbel(noise, shape), 0)};
  }
  return assignment;
}

} // namespace ppl::detail
