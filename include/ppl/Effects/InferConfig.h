#pragma once

#include "ppl/Effects/Handler.h"

namespace ppl {

/// Adds to the `infer` of each sample site and param what a function gives for it. The fields that
/// are set there, and the flags that are true, replace the site's own; the others stay.
class InferConfigMessenger : public Messenger {
public:
  using Config = std::function<Infer(const Message &)>;

  /// An empty function is an ErrorKind::BadUsage.
  explicit InferConfigMessenger(Config configFn,
                                std::source_location location = std::source_location::current());

  void processSample(Message &message) override;
  void processParam(Message &message) override;

private:
  Config configFn_;
};

[[nodiscard]] inline Handler<InferConfigMessenger>
inferConfig(InferConfigMessenger::Config configFn,
            std::source_location location = std::source_location::current()) {
  return Handler(InferConfigMessenger(std::move(configFn), location));
}
template <class F>
[[nodiscard]] Handled<InferConfigMessenger, F>
inferConfig(F model, InferConfigMessenger::Config configFn,
            std::source_location location = std::source_location::current()) {
  return {InferConfigMessenger(std::move(configFn), location), std::move(model)};
}

} // namespace ppl
