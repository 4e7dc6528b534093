#include "ppl/Effects/SiteValues.h"

namespace ppl {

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

} // namespace ppl
