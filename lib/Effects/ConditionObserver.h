#pragma once

#include "ppl/Effects/Condition.h"

#include <unordered_set>

namespace ppl::detail {

/// While alive, notes which of the names that this thread's conditions and interventions are given
/// match a site.
class ConditionObserver {
public:
  struct GivenName {
    std::string name;
    /// Of the first handler that was given the name.
    Location location;
    /// "condition" or "intervene".
    const char *handler;
  };

  ConditionObserver();
  ConditionObserver(const ConditionObserver &) = delete;
  ConditionObserver &operator=(const ConditionObserver &) = delete;
  ~ConditionObserver();

  /// The innermost observer of this thread, or null.
  static ConditionObserver *current();

  void entered(const SiteValues &values, Location location, const char *handler);
  void entered(const ConditionMessenger &condition) {
    entered(condition.values(), condition.location(), "condition");
  }
  /// A site inside a scan also matches the names of its steps.
  void matched(const Message &site);
  void matched(const std::string &name) { matched_.insert(name); }

  /// The names that no condition has matched, in the order in which they were given.
  std::vector<GivenName> unmatched() const;

private:
  ConditionObserver *outer_;
  std::vector<GivenName> given_;
  std::unordered_set<std::string> seen_;
  std::unordered_set<std::string> matched_;
  std::unordered_set<std::string> matchedInScan_;
};

} // namespace ppl::detail
