#pragma once

#include "ppl/Effects/Trace.h"

namespace ppl {

/// Values by site name, as a handler's argument. Data, a Trace and `{{"y", t}}` convert to it;
/// there is no need to name it.
class SiteValues {
public:
  /// Neither a table nor a trace.
  SiteValues() = default;
  SiteValues(Data table) : table_(std::move(table)) {}
  SiteValues(std::initializer_list<std::pair<std::string, Tensor>> entries) : table_(entries) {}
  SiteValues(Trace trace) : trace_(std::move(trace)) {}

  /// What it was made from. At most one of the two is not null.
  const Data *table() const { return table_ ? &*table_ : nullptr; }
  const Trace *trace() const { return trace_ ? &*trace_ : nullptr; }

  /// The keys of the table, or the names of the trace's sample sites.
  std::vector<std::string> names() const;
  /// Data::given(), or the value of a sample site. Undefined if the name is not among names().
  Tensor find(const std::string &name) const;
  /// The value for a message on its way through the stack. Inside a scan, that is the entry for its
  /// step, such as "z[3]", or else its step's part of the entry "z".
  Tensor valueFor(const Message &site) const;

private:
  std::optional<Data> table_;
  std::optional<Trace> trace_;
};

} // namespace ppl
