#include "ppl/Effects/Lift.h"

#include "Effects/ControlFlow/RecordedScan.h"
#include "Effects/NameObserver.h"
#include "Effects/Site.h"

namespace ppl {

using detail::NameObserver;

const Priors::Prior &Priors::operator[](const std::string &name) const {
  auto found = table_.find(name);
  return found == table_.end() ? all_ : found->second;
}

std::vector<std::string> Priors::names() const {
  std::vector<std::string> names;
  for (const auto &[name, prior] : table_)
    names.push_back(name);
  return names;
}

void LiftMessenger::enter() {
  values_.clear();
  NameObserver::given("lift", NameObserver::Target::Param, priors_.names());
}

void LiftMessenger::processParam(Message &message) {
  NameObserver::matched("lift", message);
  auto earlier = values_.find(message.name);
  Tensor value = earlier == values_.end() ? Tensor() : earlier->second;
  auto [prior, function] = priors_[message.name];
  if (function) {
    if (!value.defined())
      value = message.value.defined() ? message.value : function(message);
    if (value.defined())
      prior = detail::unscoredPoint(value, value.rank());
  }
  if (!prior.defined())
    return;
  if (earlier == values_.end() && detail::isInRecordedScan(*this))
    throw Error(ErrorKind::Unsupported, "the param is first called inside a scan, where its site "
                                        "would be one for each step; call it before the scan");
  message.type = MessageType::Sample;
  message.fn = std::move(prior);
  message.infer = {};
  values_[message.name] = value;
  if (value.defined()) {
    message.value = std::move(value);
    message.isObserved = message.done = message.stop = true;
  }
}

void LiftMessenger::postprocessSample(Message &message) {
  if (auto lifted = values_.find(message.name);
      lifted != values_.end() && !lifted->second.defined())
    lifted->second = message.value;
}

} // namespace ppl
