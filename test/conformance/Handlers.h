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
  /// Which of the sites that no block hides get a value: all, those that are not to be enumerated
  /// further out, or none. A hidden site always gets one.
  enum class Serves : uint8_t { All, Unmarked, OnlyHidden };

  explicit ValuesMessenger(Data values, Serves serves = Serves::All)
      : values_(std::move(values)), serves_(serves) {}

  void enter() override;
  void exit() noexcept override;
  void processSample(Message &message) override;

private:
  Data values_;
  Serves serves_;
  ValuesMessenger *outer_ = nullptr;
};

} // namespace ppl::conformance
