#pragma once

#include "ppl/Data/Names.h"
#include "ppl/Effects/Handler.h"

namespace ppl {

struct EqualizeOptions {
  /// The later sample sites keep their distributions, and are observed at the first one's value.
  /// Otherwise they become deterministic, and add nothing to the log density.
  bool keepDist = false;
  /// MessageType::Sample or MessageType::Param.
  MessageType type = MessageType::Sample;
};

/// Gives all the sites that it selects the value of the first. Each of `sites` is a regular
/// expression, in std::regex's default grammar, for a whole name. Factors and the indices of plates
/// are never selected. A bad expression or type is an ErrorKind::BadUsage.
class EqualizeMessenger : public Messenger {
public:
  explicit EqualizeMessenger(const Names &sites, EqualizeOptions options = {},
                             std::source_location location = std::source_location::current());

  const EqualizeOptions &options() const { return options_; }
  bool selects(const Message &message) const;

  void reset() override { first_ = Tensor(); }
  void enter() override;
  void process(Message &message) override;
  void postprocess(Message &message) override;

private:
  struct Patterns;

  std::shared_ptr<const Patterns> patterns_;
  EqualizeOptions options_;
  Tensor first_;
};

[[nodiscard]] inline Handler<EqualizeMessenger>
equalize(const Names &sites, EqualizeOptions options = {},
         std::source_location location = std::source_location::current()) {
  return Handler(EqualizeMessenger(sites, options, location));
}
template <class F>
  requires(!std::convertible_to<F, Names>)
[[nodiscard]] Handled<EqualizeMessenger, F>
equalize(F model, const Names &sites, EqualizeOptions options = {},
         std::source_location location = std::source_location::current()) {
  return {EqualizeMessenger(sites, options, location), std::move(model)};
}

} // namespace ppl
