#pragma once

#include "ppl/Effects/Handler.h"
#include "ppl/Effects/SiteValues.h"

namespace ppl {

/// Pyro's `do`. A sample site that it has a value for returns that value to the model, whatever its
/// support, while a fresh site of the same name is drawn or observed, and scored, in its place. The
/// handlers inside see both; the one that returns is called NAME__CF. A name that matches no site
/// is ignored, except by a strict compile.
class InterveneMessenger : public Messenger {
public:
  explicit InterveneMessenger(SiteValues values,
                              std::source_location location = std::source_location::current())
      : values_(std::move(values)), location_(location) {}

  const SiteValues &values() const { return values_; }
  Location location() const { return location_; }

  void enter() override;
  void processSample(Message &message) override;

private:
  SiteValues values_;
  Location location_;
  /// The names of the fresh sites that are on their way through the stack.
  std::vector<std::string> fresh_;
};

[[nodiscard]] inline Handler<InterveneMessenger>
intervene(SiteValues values, std::source_location location = std::source_location::current()) {
  return Handler(InterveneMessenger(std::move(values), location));
}
template <class F>
[[nodiscard]] Handled<InterveneMessenger, F>
intervene(F model, SiteValues values,
          std::source_location location = std::source_location::current()) {
  return {InterveneMessenger(std::move(values), location), std::move(model)};
}

} // namespace ppl
