#pragma once

#include "ppl/Data/Data.h"
#include "ppl/Effects/Handler.h"

namespace ppl {

/// Gives params these constrained values, and leaves the store as it is. Sample sites are left
/// alone. Of two on one param, the outer wins. A name that matches no param is ignored, except by
/// the strict checks of compile().
class SubstituteMessenger : public Messenger {
public:
  explicit SubstituteMessenger(Data values) : values_(std::move(values)) {}

  const Data &values() const { return values_; }

  void enter() override;
  void processParam(Message &message) override;

private:
  Data values_;
};

[[nodiscard]] inline Handler<SubstituteMessenger> substitute(Data values) {
  return Handler(SubstituteMessenger(std::move(values)));
}
template <class F>
[[nodiscard]] Handled<SubstituteMessenger, F> substitute(F model, Data values) {
  return {SubstituteMessenger(std::move(values)), std::move(model)};
}

} // namespace ppl
