#include "Elimination/FactorPool.h"

#include <cmath>

namespace ppl::detail {

int64_t FactorPool::costOf(const AxisIds &variables) const {
  // Integers, so that removing a factor exactly undoes adding it. An open size counts as 2.
  int64_t cost = 0;
  for (AxisId axis : variables)
    cost +=
        std::lround(1024 * std::log2(std::max<int64_t>(graph_.variable(axis).states.peek(), 2)));
  return cost;
}

void FactorPool::link(size_t factor, int sign) {
  AxisIds variables = variablesOf(factors_.at(factor).table);
  for (AxisId variable : variables) {
    Vertex &vertex = vertices_[variable];
    candidates_.erase({vertex.cost, variable});
    if (sign > 0)
      vertex.factors.insert(factor);
    else
      vertex.factors.erase(factor);
    for (AxisId other : variables) {
      int shared = vertex.neighbours[other] += sign;
      if (shared == (sign > 0 ? 1 : 0))
        vertex.cost += sign * costOf({other});
      if (shared == 0)
        vertex.neighbours.erase(other);
    }
    if (vertex.offered)
      candidates_.emplace(vertex.cost, variable);
  }
}

void FactorPool::add(Factor factor) {
  factors_.emplace(added_, std::move(factor));
  link(added_++, 1);
}

std::vector<Factor> FactorPool::take(const AxisIds &variables) {
  std::set<size_t> chosen;
  for (AxisId variable : variables)
    chosen.insert(vertices_[variable].factors.begin(), vertices_[variable].factors.end());
  std::vector<Factor> taken;
  for (size_t factor : chosen) {
    link(factor, -1);
    taken.push_back(std::move(factors_.extract(factor).mapped()));
  }
  return taken;
}

std::vector<Factor> FactorPool::takeAll() {
  std::vector<Factor> all;
  for (auto &[position, factor] : factors_)
    all.push_back(std::move(factor));
  factors_.clear();
  vertices_.clear();
  candidates_.clear();
  return all;
}

void FactorPool::offer(AxisId variable) {
  Vertex &vertex = vertices_[variable];
  vertex.offered = true;
  candidates_.emplace(vertex.cost, variable);
}

std::optional<AxisId> FactorPool::next(int64_t bound) {
  if (candidates_.empty() || candidates_.begin()->first > bound)
    return std::nullopt;
  AxisId variable = candidates_.extract(candidates_.begin()).value().second;
  vertices_[variable].offered = false;
  return variable;
}

AxisIds FactorPool::neighbours(const AxisIds &variables) const {
  std::set<AxisId> all;
  for (AxisId variable : variables)
    if (auto found = vertices_.find(variable); found != vertices_.end())
      for (auto [other, shared] : found->second.neighbours)
        all.insert(other);
  return {all.begin(), all.end()};
}

} // namespace ppl::detail
