#include "ppl/Effects/Equalize.h"

#include "Effects/ControlFlow/RecordedScan.h"
#include "Effects/NameObserver.h"
#include "Effects/Site.h"

#include <fmt/core.h>

#include <regex>

namespace ppl {

using detail::NameObserver;

struct EqualizeMessenger::Patterns {
  std::vector<std::string> texts;
  std::vector<std::regex> expressions;
};

EqualizeMessenger::EqualizeMessenger(const Names &sites, EqualizeOptions options,
                                     std::source_location location)
    : options_(options) {
  if (options.type != MessageType::Sample && options.type != MessageType::Param)
    throw Error(ErrorKind::BadUsage,
                "the type of equalize must be MessageType::Sample or MessageType::Param", location);
  Patterns patterns{{sites.begin(), sites.end()}, {}};
  for (const std::string &site : sites) {
    try {
      patterns.expressions.emplace_back(site);
    } catch (const std::regex_error &) {
      throw Error(ErrorKind::BadUsage,
                  fmt::format("equalize is given '{}', which is no regular expression; write .* "
                              "for any text, and a backslash before a bracket in a name",
                              site),
                  location);
    }
  }
  patterns_ = std::make_shared<const Patterns>(std::move(patterns));
}

bool EqualizeMessenger::selects(const Message &message) const {
  if (message.type != options_.type || message.kind == SiteKind::Factor ||
      message.kind == SiteKind::PlateIndices)
    return false;
  bool selected = false;
  for (size_t i = 0; i < patterns_->texts.size(); ++i)
    if (std::regex_match(message.name, patterns_->expressions[i])) {
      NameObserver::matched("equalize", patterns_->texts[i]);
      selected = true;
    }
  return selected;
}

void EqualizeMessenger::enter() {
  first_ = Tensor();
  NameObserver::given("equalize",
                      options_.type == MessageType::Param ? NameObserver::Target::Param
                                                          : NameObserver::Target::Sample,
                      patterns_->texts);
}

void EqualizeMessenger::process(Message &message) {
  if (!first_.defined() || !selects(message))
    return;
  message.value = first_;
  if (message.type == MessageType::Param)
    return;
  message.isObserved = true;
  if (options_.keepDist)
    return;
  if (first_.rank() < message.fn.eventRank())
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("equalize gives the site a value of shape {}, but it has the event "
                            "shape {}; select only sites of one shape",
                            first_.shape().str(), message.fn.eventShape().str()));
  message.eventDim = message.fn.eventRank();
  message.fn = detail::unscoredPoint(first_, *message.eventDim);
  message.kind = SiteKind::Deterministic;
  message.infer = {};
}

void EqualizeMessenger::postprocess(Message &message) {
  if (first_.defined() || !selects(message))
    return;
  if (message.type == MessageType::Sample && detail::isInRecordedScan(*this))
    throw Error(ErrorKind::Unsupported,
                "the first site that equalize selects is inside a scan, whose compiled steps must "
                "be alike; sample it before the scan");
  first_ = message.value;
}

} // namespace ppl
