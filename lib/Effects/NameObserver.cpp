#include "Effects/NameObserver.h"

#include "Effects/ControlFlow/StepNames.h"
#include "Tensor/Failure.h"

#include <fmt/core.h>

#include <utility>

namespace ppl::detail {

namespace {
thread_local NameObserver *innermost = nullptr;
} // namespace

NameObserver::NameObserver() : outer_(std::exchange(innermost, this)) {}

NameObserver::~NameObserver() { innermost = outer_; }

void NameObserver::given(const char *handler, Target target, const std::vector<std::string> &names,
                         Location location) {
  if (!innermost)
    return;
  for (const std::string &name : names)
    if (innermost->seen_.emplace(handler, name).second)
      innermost->given_.push_back({handler, name, target, location});
}

void NameObserver::matched(const char *handler, const Message &site) {
  if (innermost)
    (site.steps.empty() ? innermost->matched_ : innermost->matchedInScan_)
        .emplace(handler, site.name);
}

void NameObserver::matched(const char *handler, const std::string &name) {
  if (innermost)
    innermost->matched_.emplace(handler, name);
}

std::vector<NameObserver::Given> NameObserver::unmatched() const {
  std::vector<Given> names = given_;
  std::erase_if(names, [&](const Given &given) {
    const Use use{given.handler, given.name};
    return matched_.contains(use) || matchedInScan_.contains(use) ||
           matchedInScan_.contains({given.handler, std::string(plainName(given.name))});
  });
  return names;
}

void NameObserver::requireMatched(const Trace &trace) const {
  for (const auto &[handler, name, target, location] : unmatched()) {
    std::vector<std::string> candidates;
    for (const Message &node : trace)
      if (node.type == MessageType::Param
              ? target != Target::Sample
              : target != Target::Param && node.type == MessageType::Sample &&
                    node.kind != SiteKind::PlateIndices)
        candidates.push_back(plainName(node));
    throw Error(ErrorKind::UnknownSite,
                fmt::format("{} is given '{}', which is no {} of the model{}", handler, name,
                            target == Target::Sample  ? "sample site"
                            : target == Target::Param ? "param"
                                                      : "site",
                            suggestNearest(name, candidates)),
                location);
  }
}

} // namespace ppl::detail
