#pragma once

// Marking discrete sites, and giving the marked ones all their values at once.

#include "ppl/Effects/Handler.h"

namespace ppl {

namespace detail {
class MarkovScopes;
} // namespace detail

/// The values that a sample site is enumerated over, along a new first axis: its support or, with
/// `infer.numSamples`, that many draws. The batch axes follow; see `infer.expand`.
Tensor enumerateSite(const Message &site);

/// Gives each latent site that is marked Enumerate::Parallel all its values, along a batch axis of
/// its own: the next one to the left or, under markov, the rightmost that no site in scope has.
/// The model must broadcast over these axes. logMarginal() sums them out of its trace.
///
/// Under compile and lower it does nothing, since the compiler sums marked sites out by itself.
class EnumMessenger : public Messenger {
public:
  /// `firstAvailableDim` is negative, and left of every plate's axis. Without it, axes go on from
  /// those of this thread's last EnumMessenger, as a model's do from its guide's.
  explicit EnumMessenger(std::optional<int64_t> firstAvailableDim = {},
                         std::source_location location = std::source_location::current());

  std::optional<int64_t> firstAvailableDim() const { return firstAvailableDim_; }

  void enter() override;
  void exit() noexcept override;
  void processSample(Message &message) override;
  void postprocessSample(Message &message) override;

private:
  std::optional<int64_t> firstAvailableDim_;
  Location location_;
  /// Null while the messenger does nothing.
  std::shared_ptr<detail::MarkovScopes> scopes_;
  std::shared_ptr<detail::MarkovScopes> outerScopes_;
};

[[nodiscard]] inline Handler<EnumMessenger>
enumerate(std::optional<int64_t> firstAvailableDim = {},
          std::source_location location = std::source_location::current()) {
  return Handler(EnumMessenger(firstAvailableDim, location));
}
template <class F>
  requires(!std::convertible_to<F, std::optional<int64_t>>)
[[nodiscard]] Handled<EnumMessenger, F>
enumerate(F model, std::optional<int64_t> firstAvailableDim = {},
          std::source_location location = std::source_location::current()) {
  return {EnumMessenger(firstAvailableDim, location), std::move(model)};
}

/// Values for the fields of Infer; `strategy` is for `enumerate`.
struct ConfigEnumerateOptions {
  bool expand = false;
  /// At least 1, and only for Enumerate::Parallel. If it is given, continuous sites are marked too.
  std::optional<int64_t> numSamples = {};
  Enumerate strategy = Enumerate::Parallel;
  Tmc tmc = Tmc::Diagonal;
};

/// Marks each latent site that has a finite support. What a site says itself stays.
class ConfigEnumerateMessenger : public Messenger {
public:
  explicit ConfigEnumerateMessenger(
      ConfigEnumerateOptions options = {},
      std::source_location location = std::source_location::current());

  const ConfigEnumerateOptions &options() const { return options_; }

  void processSample(Message &message) override;

private:
  ConfigEnumerateOptions options_;
};

[[nodiscard]] inline Handler<ConfigEnumerateMessenger>
configEnumerate(ConfigEnumerateOptions options = {},
                std::source_location location = std::source_location::current()) {
  return Handler(ConfigEnumerateMessenger(options, location));
}
template <class F>
[[nodiscard]] Handled<ConfigEnumerateMessenger, F>
configEnumerate(F model, ConfigEnumerateOptions options = {},
                std::source_location location = std::source_location::current()) {
  return {ConfigEnumerateMessenger(options, location), std::move(model)};
}

} // namespace ppl
