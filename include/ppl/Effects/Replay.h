#pragma once

#include "ppl/Effects/Handler.h"
#include "ppl/Effects/SiteValues.h"

namespace ppl {

struct ReplayOptions {
  /// Constrained values for params, which then bypass the store.
  Data params = {};
};

/// Gives latent sites the values that it has for them. They stay latent, and take the `infer` of
/// the trace's site, or an empty one from a table. Observed sites are left alone.
///
/// It is an ErrorKind::BadReplay to give neither values nor params, as `replay({})` does, or for
/// the trace's node to be anything but a latent sample site.
class ReplayMessenger : public Messenger {
public:
  explicit ReplayMessenger(SiteValues values, ReplayOptions options = {},
                           std::source_location location = std::source_location::current());

  const SiteValues &values() const { return values_; }
  const Data &params() const { return params_; }
  Location location() const { return location_; }

  void enter() override;
  void processSample(Message &message) override;
  void processParam(Message &message) override;

private:
  SiteValues values_;
  Data params_;
  Location location_;
};

[[nodiscard]] inline Handler<ReplayMessenger>
replay(SiteValues values, ReplayOptions options = {},
       std::source_location location = std::source_location::current()) {
  return Handler(ReplayMessenger(std::move(values), std::move(options), location));
}
/// For params alone, write `replay(model, {}, {.params = values})`.
template <class F>
  requires(!std::convertible_to<F, SiteValues>)
[[nodiscard]] Handled<ReplayMessenger, F>
replay(F model, SiteValues values, ReplayOptions options = {},
       std::source_location location = std::source_location::current()) {
  return {ReplayMessenger(std::move(values), std::move(options), location), std::move(model)};
}

} // namespace ppl
