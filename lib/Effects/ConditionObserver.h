#pragma once

#include "ppl/Effects/Condition.h"

#include <unordered_set>

namespace ppl::detail {

/// While alive, notes which of the names that this thread's conditions are given match a site.
class ConditionObserver {
public:
  struct GivenName {
    std::string name;
    /// Of the first condition that was given the name.
    Location location;
  };

  ConditionObserver();
  ConditionObserver(const ConditionObserver &) = delete;
  ConditionObserver &operator=(const ConditionObserver &) = delete;
  ~ConditionObserver();

  /// The innermost observer of this thread, or null.
  static ConditionObserver *current();

  void entered(const ConditionMessenger &condition);
  void matched(const std::string &name) { matched_.insert(name); }

  /// The names that no condition has matched, in the order in which they were given.
  std::vector<GivenName> unmatched() const;

private:
  ConditionObserver *outer_;
  std::vector<GivenName> given_;
  std::unordered_set<std::string> seen_;
  std::unordered_set<std::string> matched_;
};

} // namespace ppl::detail
