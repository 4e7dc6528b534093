#include "ppl/Effects/SiteValues.h"

#include "Effects/ControlFlow/ScanRecorder.h"
#include "Effects/ControlFlow/StepNames.h"
#include "Effects/Site.h"
#include "ppl/Tensor/Shaping.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl {

namespace {

/// The entries for the single steps of a site, stacked. Undefined if there are none.
Tensor stackEntries(const SiteValues &values, const Message &site) {
  if (std::ranges::none_of(values.names(), [&](const std::string &name) {
        return name != site.name && detail::plainName(name) == site.name;
      }))
    return {};
  const Shape lengths = detail::scanLengths(site);
  return detail::stackSteps(
      site.name, std::vector<int64_t>(lengths.begin(), lengths.end()),
      [&](const std::string &name) {
        if (Tensor value = values.find(name); value.defined())
          return value;
        throw Error(ErrorKind::MissingKey,
                    fmt::format("there are values for other steps of the scan, but none for '{}'; "
                                "in a compiled scan all steps have a value, or none",
                                name));
      });
}

/// A looped site of a trace stands for those named after its steps, so it matches only a site that
/// is in as many scans.
void requireSameSteps(const Trace &trace, const Message &site) {
  detail::ScanRecorder *recorder = detail::ScanRecorder::current();
  if (!recorder)
    return;
  const detail::LoopedSitesShown shown;
  for (std::string_view name : {std::string_view(site.name), detail::plainName(site.name)})
    if (const Message *node = trace.find(std::string(name));
        node && detail::isLooped(*node) &&
        (name != site.name || node->steps.size() != site.steps.size()))
      recorder->requireSteps("a single step of the site '" + node->name + "' is asked for by name");
}

} // namespace

std::vector<std::string> SiteValues::names() const {
  if (table_)
    return table_->keys();
  std::vector<std::string> names;
  const detail::LoopedSitesShown shown;
  if (trace_)
    for (const Message &node : *trace_)
      if (node.type == MessageType::Sample)
        names.push_back(node.name);
  return names;
}

Tensor SiteValues::find(const std::string &name) const {
  if (table_)
    return table_->contains(name) ? table_->given(name) : Tensor();
  const detail::LoopedSitesShown shown;
  const Message *node = trace_ ? trace_->find(name) : nullptr;
  return node && node->type == MessageType::Sample ? detail::overSteps(*node, node->value)
                                                   : Tensor();
}

Tensor SiteValues::valueFor(const Message &site) const {
  if (trace_)
    requireSameSteps(*trace_, site);
  if (site.steps.empty())
    return find(site.name);
  const bool abstract = detail::hasAbstractSteps(site);
  if (Tensor own = abstract ? Tensor() : find(detail::tracedName(site)); own.defined())
    return own;
  Tensor all = abstract ? stackEntries(*this, site) : Tensor();
  if (!all.defined())
    all = find(site.name);
  if (!all.defined())
    return all;
  const Shape lengths = detail::scanLengths(site);
  if (all.rank() < lengths.rank() ||
      !detail::compatible(all.shape().first(lengths.rank()), lengths))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("the site is in a scan, so the shape of its values must begin with "
                            "that of the steps, {}, but it is {}",
                            lengths.str(), all.shape().str()));
  return index(all, site.steps);
}

} // namespace ppl
