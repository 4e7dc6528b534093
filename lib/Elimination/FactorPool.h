#pragma once

#include "Elimination/FactorGraph.h"

#include <set>
#include <unordered_map>

namespace ppl::detail {

/// Factors by the variables that they hold, and the greedy order of elimination: next is the
/// variable whose factors have the smallest product. Each step takes time about logarithmic.
class FactorPool {
public:
  explicit FactorPool(const FactorGraph &graph) : graph_(graph) {}

  void add(Factor factor);
  /// Removes and returns the factors that hold any of the variables. takeAll() takes every factor.
  std::vector<Factor> take(const AxisIds &variables);
  std::vector<Factor> takeAll();

  /// Makes a variable a candidate.
  void offer(AxisId variable);
  /// Withdraws the cheapest candidate, unless it costs more than the bound.
  std::optional<AxisId> next(int64_t bound = INT64_MAX);
  /// The variables that share a factor with any of these.
  AxisIds neighbours(const AxisIds &variables) const;
  /// The log of the number of joint states of the variables, in units of 1/1024 bit.
  int64_t costOf(const AxisIds &variables) const;

private:
  struct Vertex {
    std::set<size_t> factors;
    /// For each neighbour, the number of factors shared with it. A variable is its own neighbour.
    std::map<AxisId, int> neighbours;
    int64_t cost = 0;
    bool offered = false;
  };

  void link(size_t factor, int sign);

  const FactorGraph &graph_;
  std::map<size_t, Factor> factors_;
  size_t added_ = 0;
  std::unordered_map<AxisId, Vertex> vertices_;
  std::set<std::pair<int64_t, AxisId>> candidates_;
};

} // namespace ppl::detail
