#pragma once

#include "ppl/Effects/Handler.h"
#include "ppl/Effects/SiteValues.h"

namespace ppl {

/// Makes the sample sites that it has values for observed, even if they were so already. Of two
/// conditions on one site, the outer wins. A name that matches no site is ignored, except by the
/// strict checks of compile().
class ConditionMessenger : public Messenger {
public:
  explicit ConditionMessenger(SiteValues values,
                              std::source_location location = std::source_location::current())
      : values_(std::move(values)), location_(location) {}

  const SiteValues &values() const { return values_; }
  Location location() const { return location_; }

  void enter() override;
  void processSample(Message &message) override;

private:
  SiteValues values_;
  Location location_;
};

[[nodiscard]] inline Handler<ConditionMessenger>
condition(SiteValues values, std::source_location location = std::source_location::current()) {
  return Handler(ConditionMessenger(std::move(values), location));
}
template <class F>
[[nodiscard]] Handled<ConditionMessenger, F>
condition(F model, SiteValues values,
          std::source_location location = std::source_location::current()) {
  return {ConditionMessenger(std::move(values), location), std::move(model)};
}

} // namespace ppl
