#pragma once

// Which axes of a model's sites and entries run over the same things. Each axis starts as a class
// of its own. Operations that pair elements join classes, and so do plates; equal sizes never do.

#include "JIT/Survey/Survey.h"
#include "ppl/Model/Density.h"

#include <deque>

namespace ppl::detail {

struct AxisClass {
  /// The entries whose own values index it, as in `a[data["county"]]`.
  std::vector<std::string> columns;
  /// Whether anything that is computed from the data indexes it. Its positions are then groups.
  bool isIndexed = false;
  /// The entries from which indices into it are computed, as in `a[g * 2 + h]`.
  std::set<std::string> indexParts;
  /// Whether some site that lacks it reads a sum over it, as with `a - mean(a)`.
  bool isPooled = false;
  /// Whether the order of its positions matters, as in a running sum or an ordered vector.
  bool isSequence = false;
  /// Whether a running sum along it makes a series, as of the steps of a random walk.
  bool isAccumulated = false;
  /// The entries that have it, and as which axis.
  std::vector<std::pair<std::string, int64_t>> entries;
  /// The scalar entries that give its size.
  std::vector<std::string> counts;
  /// The sample sites whose elements are independent along it.
  std::set<std::string> sites;
  /// Those of its columns, or the names of a matrix's. None if there would be two different lists.
  std::vector<std::string> labels;
};

struct AxisClasses {
  explicit AxisClasses(const Survey &survey);
  AxisClasses(const AxisClasses &) = delete;
  AxisClasses &operator=(const AxisClasses &) = delete;
  ~AxisClasses() = default;

  std::deque<AxisClass> all;
  /// For each site but a factor, the class of each axis of Survey::drawShape().
  std::map<std::string, std::vector<const AxisClass *>> bySite;
  /// See axisLabels().
  AxisLabels labels;
};

} // namespace ppl::detail
