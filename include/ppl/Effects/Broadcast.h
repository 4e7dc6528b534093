#pragma once

#include "ppl/Effects/Handler.h"

namespace ppl {

/// Expands the distribution of each sample site along the axes of the IndepMessengers inside it. A
/// plate does that by itself. An axis that has neither their size nor size 1 is an
/// ErrorKind::ShapeMismatch.
class BroadcastMessenger : public Messenger {
public:
  void processSample(Message &message) override;
};

[[nodiscard]] inline Handler<BroadcastMessenger> broadcast() {
  return Handler(BroadcastMessenger());
}
template <class F>
[[nodiscard]] Handled<BroadcastMessenger, F> broadcast(F model) {
  return {BroadcastMessenger(), std::move(model)};
}

} // namespace ppl
