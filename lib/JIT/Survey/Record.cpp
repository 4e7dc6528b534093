#include "JIT/Survey/Record.h"

#include "Data/DataEntries.h"
#include "JIT/Survey/Statistics.h"
#include "Tensor/Graph/Walks.h"

#include <algorithm>
#include <cmath>

namespace ppl::detail {

namespace {

using Kind = ir::Site::Kind;

FitFacts::Entry describe(const Tensor &leaf, const Data &data) {
  const Node &node = *rawNode(leaf);
  FitFacts::Entry entry{node.key, node.dtype, node.shape.peek(), digestOf(leaf)};
  if (const auto *found = DataEntries::of(data).find(node.key)) {
    entry.labels = found->second.labels;
    entry.isOrdered = found->second.isOrdered;
    entry.columns = found->second.columns;
  }
  return entry;
}

class FactCollector {
public:
  FactCollector(const Survey &survey, const AxisClasses &axes) : survey_(survey) {
    for (const Tensor &leaf : survey.entriesIn(survey.roots()))
      entryFor(leaf);
    std::vector<Tensor> observations;
    for (const Survey::Site &site : survey.sites)
      addSite(site, observations);
    for (const Tensor &leaf : survey.entriesIn(observations))
      markObserved(leaf);
    for (const AxisClass &axis : axes.all)
      addGroups(axis);
    addRowNames(axes);
    facts.statistics = Statistics::of(survey);
  }

  FitFacts facts;

private:
  FitFacts::Entry &entryFor(const Tensor &leaf) {
    const auto [known, isNew] =
        entries_.try_emplace(rawNode(leaf)->key, facts.entries.size(), leaf);
    if (isNew)
      facts.entries.push_back(describe(leaf, survey_.data));
    return facts.entries[known->second.first];
  }

  void addSite(const Survey::Site &site, std::vector<Tensor> &observations) {
    if (site.observed)
      observations.push_back(site.given);
    if (site.kind == Kind::Param && !site.given.defined())
      facts.params.set(site.name, numbersOf(site.own));
    if (!site.isLatent() || !seen_.insert(site.name).second)
      return;
    if (site.enumerate)
      facts.summedShapes[site.name] = survey_.drawShape(site);
    else if (site.isFree())
      facts.latents.push_back(site.name);
  }

  void markObserved(const Tensor &leaf) {
    FitFacts::Entry &entry = entryFor(leaf);
    entry.isObserved = true;
    const Node &node = *rawNode(leaf);
    for (int64_t i = 0; i < node.count; ++i)
      if (std::isnan(node.asReal(i)))
        entry.gaps.push_back(i);
  }

  /// A table may name its rows in a column that the model does not read.
  void addRowNames(const AxisClasses &axes) {
    std::set<int64_t> counts;
    const std::set<std::string> latents(facts.latents.begin(), facts.latents.end());
    for (const AxisClass &axis : axes.all)
      if (!axis.isIndexed && std::ranges::any_of(axis.sites, [&](const std::string &site) {
            return latents.contains(site);
          }))
        for (const auto &[key, position] : axis.entries)
          if (position == 0)
            counts.insert(facts.find(key)->shape[0]);
    for (const std::string &key : survey_.data.keys())
      if (const auto count = std::ssize(survey_.data.labels(key));
          count > 1 && counts.contains(count))
        if (std::vector<std::string> names = labelsOfRows(survey_.data, key);
            std::ssize(names) == count &&
            std::set(names.begin(), names.end()).size() == names.size())
          facts.rowNames[key] = std::move(names);
  }

  void addGroups(const AxisClass &axis) {
    const auto column = std::ranges::find_if(axis.columns, [&](const std::string &key) {
      const FitFacts::Entry *entry = facts.find(key);
      return entry && !entry->labels.empty();
    });
    if (column == axis.columns.end())
      return;
    const auto count = std::ssize(facts.find(*column)->labels);
    for (const std::string &key : axis.counts)
      if (survey_.data.contains(key) && numbersOf(survey_.data[key]).item<int64_t>() == count)
        entryFor(makeDataLeaf(key, valueOf(survey_.data[key]))).groups = *column;
    for (const auto &[key, position] : axis.entries) {
      const Tensor &leaf = entries_.at(key).second;
      FitFacts::Entry &entry = entryFor(leaf);
      if (key == *column || entry.shape[position] != count)
        continue;
      entry.groups = *column;
      entry.groupAxis = position;
      if (!entry.isObserved)
        entry.values = valueOf(leaf);
    }
  }

  const Survey &survey_;
  /// For each key, its position among the facts' entries, and its leaf.
  std::map<std::string, std::pair<size_t, Tensor>> entries_;
  std::set<std::string> seen_;
};

} // namespace

std::vector<std::string> labelsOfRows(const Data &data, const std::string &key) {
  const auto *column = DataEntries::of(data).find(key);
  if (!column || column->second.labels.empty() || column->second.given.rank() != 1)
    return {};
  const std::vector<std::string> &labels = column->second.labels;
  std::vector<std::string> rows;
  for (double code : column->second.given.toVector()) {
    if (code < 0 || code >= static_cast<double>(labels.size()))
      return {};
    rows.push_back(labels[static_cast<size_t>(code)]);
  }
  return rows;
}

FitFacts factsOf(const Survey &survey, const AxisClasses &axes) {
  FitFacts facts = FactCollector(survey, axes).facts;
  facts.sharedSites = findSharedSites(survey);
  facts.latents.insert(facts.latents.end(), facts.sharedSites.begin(), facts.sharedSites.end());
  return facts;
}

std::vector<std::string> findSharedSites(const Survey &survey) {
  struct Candidate {
    std::string name;
    bool meetsRows = false;
    size_t observations = 0;
  };
  std::vector<Candidate> candidates;
  /// For each node that depends on some candidates, their positions.
  std::unordered_map<const Node *, std::set<size_t>> reads;
  for (const Survey::Site &site : survey.sites)
    if (site.enumerate && site.isLatent() && site.plates.empty() && site.scans.empty()) {
      reads[&nodeOf(site.result)] = {candidates.size()};
      candidates.push_back({site.name});
    }
  if (candidates.empty())
    return {};

  // These keep the addresses of the nodes from being reused.
  std::vector<Tensor> formulas;
  auto readBy = [&](const Tensor &root) {
    auto isSettled = [&](const Node &node) {
      return !(node.dependence & OnLatent) || reads.contains(&node) || survey.isUnknown(node);
    };
    for (const Tensor &tensor : topologicalOrder({&formulas.emplace_back(root), 1}, isSettled)) {
      std::set<size_t> &own = reads[rawNode(tensor)];
      for (const Tensor &operand : rawNode(tensor)->operands)
        if (const auto found = reads.find(rawNode(operand)); found != reads.end())
          own.insert(found->second.begin(), found->second.end());
    }
    return reads[rawNode(root)];
  };
  // A carry hands on what the steps before have read, and so does a result of the scan.
  for (const ir::Scan &scan : survey.scans) {
    auto follow = [&](const Tensor &placeholder) {
      std::set<size_t> all;
      for (const Tensor &source : survey.sourcesOf(placeholder))
        if (survey.isUnknown(*rawNode(source)))
          all.merge(readBy(source));
      reads[rawNode(placeholder)] = std::move(all);
    };
    for (const Carry &carry : scan.loop.carries)
      follow(carry.previous);
    std::ranges::for_each(scan.results, follow);
  }
  size_t observations = 0;
  for (const Survey::Site &site : survey.sites) {
    // A first state before a scan belongs to the chain.
    if (!site.isScored() || (site.enumerate && !site.scans.empty()))
      continue;
    observations += !site.isLatent();
    const bool hasRows =
        !site.plates.empty() || !site.scans.empty() || site.shape().rank() > site.jointRank();
    for (size_t position : readBy(site.formula())) {
      candidates[position].meetsRows |= hasRows;
      candidates[position].observations += !site.isLatent();
    }
  }
  std::vector<std::string> shared;
  for (const Candidate &candidate : candidates)
    if (candidate.meetsRows || 2 * candidate.observations > observations)
      shared.push_back(candidate.name);
  return shared;
}

} // namespace ppl::detail
