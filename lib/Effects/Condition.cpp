#include "Effects/ConditionObserver.h"

#include "Effects/Steps.h"

#include <utility>

namespace ppl {

namespace detail {

namespace {
thread_local ConditionObserver *innermostObserver = nullptr;
} // namespace

ConditionObserver::ConditionObserver() : outer_(std::exchange(innermostObserver, this)) {}

ConditionObserver::~ConditionObserver() { innermostObserver = outer_; }

ConditionObserver *ConditionObserver::current() { return innermostObserver; }

void ConditionObserver::entered(const SiteValues &values, Location location, const char *handler) {
  for (std::string &name : values.names())
    if (seen_.insert(name).second)
      given_.push_back({std::move(name), location, handler});
}

void ConditionObserver::matched(const Message &site) {
  (site.steps.empty() ? matched_ : matchedInScan_).insert(site.name);
}

std::vector<ConditionObserver::GivenName> ConditionObserver::unmatched() const {
  std::vector<GivenName> names = given_;
  std::erase_if(names, [&](const GivenName &given) {
    return matched_.contains(given.name) || matchedInScan_.contains(given.name) ||
           matchedInScan_.contains(std::string(plainName(given.name)));
  });
  return names;
}

} // namespace detail

void ConditionMessenger::enter() {
  if (auto *observer = detail::ConditionObserver::current())
    observer->entered(*this);
}

void ConditionMessenger::processSample(Message &message) {
  Tensor value = values_.valueFor(message);
  if (!value.defined())
    return;
  message.value = std::move(value);
  message.isObserved = true;
  if (auto *observer = detail::ConditionObserver::current())
    observer->matched(message);
}

} // namespace ppl
