#pragma once

#include "Environment.h"
#include "ppl/Effects/Messenger.h"

namespace ppl::conformance {

/// The messenger for a handler object, whose expressions are evaluated now. Its class is the
/// public one for the handler's kind, such as ConditionMessenger.
std::unique_ptr<Messenger> makeMessenger(const Environment &environment, const Json &handler);

/// Installed outermost, this stands in for the draw at each site that has an entry in `values`.
class ValuesMessenger : public Messenger {
public:
  explicit ValuesMessenger(Data values) : values_(std::move(values)) {}

  void processSample(Message &message) override;

private:
  Data values_;
};

} // namespace ppl::conformance
