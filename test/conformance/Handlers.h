#pragma once

#include "Environment.h"
#include "ppl/Effects/Messenger.h"

namespace ppl::conformance {

std::optional<int64_t> optionalInteger(const Json &object, std::string_view key);
Infer readInfer(const Json &json);

/// The messenger for a handler object, whose expressions are evaluated now. Its class is the
/// public one for the handler's kind, such as ConditionMessenger.
std::unique_ptr<Messenger> makeMessenger(const Environment &environment, const Json &handler);

/// Installed outermost, this stands in for the draw at each site that has an entry in `values`,
/// also where a block hides the site.
class ValuesMessenger : public Messenger {
public:
  /// If `leavesMarked`, a site that is to be enumerated further out gets no value.
  explicit ValuesMessenger(Data values, bool leavesMarked = false)
      : values_(std::move(values)), leavesMarked_(leavesMarked) {}

  void enter() override;
  void exit() noexcept override;
  void processSample(Message &message) override;

private:
  Data values_;
  bool leavesMarked_;
  ValuesMessenger *outer_ = nullptr;
};

} // namespace ppl::conformance
