#include "Dialect/PPL/Transforms/Enumeration/Reports.h"

#include "Elimination/Filter.h"
#include "ppl/Tensor/Operations.h"

#include "llvm/ADT/MapVector.h"

#include <algorithm>
#include <set>

namespace ppl::ir {

using namespace ppl::detail;

namespace {

using Part = std::pair<const SiteCopy *, Tensor>;

/// Concatenates the parts of one site along the step axes of its scans, from scan `depth` inwards.
Tensor joinSteps(std::span<const Part> parts, size_t depth) {
  if (depth == parts.front().first->path.size())
    return parts.front().second;
  std::vector<Tensor> steps;
  while (!parts.empty()) {
    size_t count = std::ranges::count_if(parts, [&](const Part &part) {
      return part.first->path[depth] == parts.front().first->path[depth];
    });
    steps.push_back(joinSteps(parts.first(count), depth + 1));
    parts = parts.subspan(count);
  }
  return cat(steps, static_cast<int64_t>(depth));
}

/// The answer for each copy, which is undefined if it has none.
std::vector<Named> answer(const FactorGraph &graph, const std::vector<SiteCopy> &copies,
                          Query query, Statements &statements) {
  AxisIds variables;
  std::set<AxisId> scans;
  for (const SiteCopy &copy : copies) {
    variables.push_back(copy.variable);
    for (const Moment *moment : copy.path)
      scans.insert(moment->stepAxes().back());
  }
  scans.erase(Moment::oneStep);
  if (query == Query::Pointwise)
    return filterTerms(graph, {scans.begin(), scans.end()});

  FactorGraph::Noise noise = [&](const Shape &shape) {
    Tensor uniform = makePlaceholder(DType::Real, shape);
    statements.emplace_back(Input{"noise " + std::to_string(statements.size()), uniform, {}});
    return uniform;
  };
  FactorGraph::Posterior posterior = query == Query::Marginals
                                         ? graph.marginals(variables)
                                         : graph.assign(query == Query::Draw ? noise : nullptr);
  std::vector<Named> values;
  for (AxisId variable : variables)
    values.push_back(posterior.values.at(variable));
  return values;
}

} // namespace

void report(Unfolding &all, const std::vector<SiteCopy> &copies, Query query,
            Statements &statements) {
  if (query == Query::None)
    return;
  const std::vector<Named> answers = answer(all.graph, copies, query, statements);
  llvm::MapVector<const Site *, std::vector<Part>> parts;
  for (auto [copy, values] : llvm::zip(copies, answers)) {
    if (!values.defined())
      continue;
    AxisIds axes = copy.path.empty() ? AxisIds() : copy.path.back()->stepAxes();
    for (std::optional<AxisId> plate : copy.plates)
      axes.push_back(plate.value_or(Moment::oneStep));
    if (query == Query::Marginals)
      axes.push_back(copy.variable);
    parts[copy.site].emplace_back(&copy, align(values, axes));
  }
  for (const auto &[site, own] : parts) {
    Tensor value = joinSteps(own, 0);
    if (query == Query::Map || query == Query::Draw)
      value = cast(all.supportOf(*site), site->result.dtype())[value];
    if (auto depth = std::ssize(own.front().first->path); site->stepNames)
      value =
          reshape(value, Shape{site->stepNames->size()} + value.shape().last(value.rank() - depth));
    statements.emplace_back(Output{site->name, value, site->stepNames});
  }
}

} // namespace ppl::ir
