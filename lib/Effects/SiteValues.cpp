#include "ppl/Effects/SiteValues.h"

#include "Effects/ControlFlow/StepNames.h"
#include "Effects/Site.h"
#include "Effects/Stack.h"
#include "ppl/Tensor/Shaping.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl {

namespace {

/// The lengths of the scans that a site has left so far.
Shape scanLengths(const Message &site) {
  Shape lengths;
  for (const Messenger *messenger : detail::Stack::current().messengers)
    if (const auto *scan = dynamic_cast<const detail::StepMessenger *>(messenger))
      lengths.append(scan->length());
  return lengths.last(static_cast<int64_t>(site.steps.size()));
}

/// The entries for the single steps of a site, stacked. Undefined if there are none.
Tensor stackEntries(const SiteValues &values, const Message &site) {
  if (std::ranges::none_of(values.names(), [&](const std::string &name) {
        return detail::plainName(name) == site.name;
      }))
    return {};
  const Shape lengths = scanLengths(site);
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

} // namespace

std::vector<std::string> SiteValues::names() const {
  if (table_)
    return table_->keys();
  std::vector<std::string> names;
  if (trace_)
    for (const Message &node : *trace_)
      if (node.type == MessageType::Sample)
        names.push_back(node.name);
  return names;
}

Tensor SiteValues::find(const std::string &name) const {
  if (table_)
    return table_->contains(name) ? table_->given(name) : Tensor();
  const Message *node = trace_ ? trace_->find(name) : nullptr;
  return node && node->type == MessageType::Sample ? node->value : Tensor();
}

Tensor SiteValues::valueFor(const Message &site) const {
  if (site.steps.empty())
    return find(site.name);
  const bool abstract = detail::hasAbstractSteps(site);
  if (Tensor own = abstract ? Tensor() : find(detail::tracedName(site)); own.defined())
    return own;
  Tensor all = find(site.name);
  if (!all.defined() && abstract)
    all = stackEntries(*this, site);
  if (!all.defined())
    return all;
  const Shape lengths = scanLengths(site);
  if (all.rank() < lengths.rank() ||
      !detail::compatible(all.shape().first(lengths.rank()), lengths))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("the site is in a scan, so the shape of its values must begin with "
                            "that of the steps, {}, but it is {}",
                            lengths.str(), all.shape().str()));
  return index(all, site.steps);
}

} // namespace ppl
