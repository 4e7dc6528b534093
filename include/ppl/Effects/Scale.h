#pragma once

#include "ppl/Effects/Handler.h"

namespace ppl {

/// Multiplies the log probability of each site by a number, or by a tensor that broadcasts against
/// it. An element that is not positive and finite is an ErrorKind::BadScale.
class ScaleMessenger : public Messenger {
public:
  explicit ScaleMessenger(const Operand &scale);

  /// A real tensor.
  const Tensor &scale() const { return scale_; }
  Location location() const { return location_; }

  void process(Message &message) override;

private:
  Tensor scale_;
  Location location_;
};

[[nodiscard]] inline Handler<ScaleMessenger> scale(const Operand &factor) {
  return Handler(ScaleMessenger(factor));
}
template <class F>
[[nodiscard]] Handled<ScaleMessenger, F> scale(F model, const Operand &factor) {
  return {ScaleMessenger(factor), std::move(model)};
}

} // namespace ppl
