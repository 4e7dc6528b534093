#pragma once

#include "ppl/Effects/Handler.h"

namespace ppl {

/// Drops the log probability of each site wherever a mask, which broadcasts against it, is false.
/// Such an element adds exactly zero to the density and its gradient and raises no error, even if
/// it is NaN. The mask holds booleans, or zeros and ones; anything else is an ErrorKind::BadUsage.
class MaskMessenger : public Messenger {
public:
  explicit MaskMessenger(const Operand &mask);

  /// A boolean tensor.
  const Tensor &mask() const { return mask_; }
  Location location() const { return location_; }

  void process(Message &message) override;

private:
  Tensor mask_;
  Location location_;
};

[[nodiscard]] inline Handler<MaskMessenger> mask(const Operand &keep) {
  return Handler(MaskMessenger(keep));
}
template <class F>
[[nodiscard]] Handled<MaskMessenger, F> mask(F model, const Operand &keep) {
  return {MaskMessenger(keep), std::move(model)};
}

} // namespace ppl
