#pragma once

#include "ppl/Effects/Trace.h"

#include <set>

namespace ppl::detail {

/// While alive, notes the names that this thread's handlers are given, and which of them match a
/// site. Eager handlers ignore the others, as Pyro's do, and the strict checks refuse them.
class NameObserver {
public:
  /// What a handler's names are of.
  enum class Target : uint8_t { Sample, Param, Any };
  struct Given {
    std::string_view handler;
    std::string name;
    Target target;
    Location location;
  };

  NameObserver();
  NameObserver(const NameObserver &) = delete;
  NameObserver &operator=(const NameObserver &) = delete;
  ~NameObserver();

  /// These two tell the innermost observer of this thread, if there is one. Handlers of one name
  /// count as one, since a handler in a loop or a function may match only in some of its uses.
  static void given(const char *handler, Target target, const std::vector<std::string> &names,
                    Location location = {});
  /// With a message, the names of a scan's steps, such as "z[3]", match too.
  static void matched(const char *handler, const Message &site);
  static void matched(const char *handler, const std::string &name);

  /// The names that have matched nothing, in the order in which they were given.
  std::vector<Given> unmatched() const;
  /// Throws ErrorKind::UnknownSite for the first of those, and suggests one of the trace's.
  void requireMatched(const Trace &trace) const;

private:
  /// A handler and a name.
  using Use = std::pair<std::string_view, std::string>;

  NameObserver *outer_;
  std::vector<Given> given_;
  std::set<Use> seen_, matched_, matchedInScan_;
};

} // namespace ppl::detail
