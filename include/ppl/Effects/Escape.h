#pragma once

#include "ppl/Effects/Handler.h"

namespace ppl {

/// What escape throws. It is no Error.
class NonlocalExit : public std::exception {
public:
  explicit NonlocalExit(Message site) : site_(std::make_shared<Message>(std::move(site))) {}

  /// As the handlers inside escape have left it. Nothing has been drawn for it.
  const Message &site() const noexcept { return *site_; }
  /// Before running the model again, calls reset() on the messengers that are still installed, out
  /// to the first block that hides the site.
  void resetStack() const;
  const char *what() const noexcept override { return "escape has left a model at a sample site"; }

private:
  std::shared_ptr<const Message> site_;
};

/// Throws NonlocalExit from the first sample site that passes a test. The handlers inside still
/// post-process that site, which may have no value; those outside never see it.
class EscapeMessenger : public Messenger {
public:
  using Test = std::function<bool(const Message &)>;

  explicit EscapeMessenger(Test escapeFn,
                           std::source_location location = std::source_location::current());

  void processSample(Message &message) override;

private:
  Test escapeFn_;
};

[[nodiscard]] inline Handler<EscapeMessenger>
escape(EscapeMessenger::Test escapeFn,
       std::source_location location = std::source_location::current()) {
  return Handler(EscapeMessenger(std::move(escapeFn), location));
}
template <class F>
[[nodiscard]] Handled<EscapeMessenger, F>
escape(F model, EscapeMessenger::Test escapeFn,
       std::source_location location = std::source_location::current()) {
  return {EscapeMessenger(std::move(escapeFn), location), std::move(model)};
}

} // namespace ppl
