#pragma once

// Going through the paths of a model one at a time, whatever its control flow.

#include "ppl/Effects/Handler.h"
#include "ppl/Effects/Trace.h"

#include <queue>

namespace ppl {

/// Whether a site is latent and not in the trace, and whether it also has a finite support.
bool allEscape(const Trace &trace, const Message &site);
bool discreteEscape(const Trace &trace, const Message &site);

/// Copies of a trace that end in the site: one for each value of its support, which all elements of
/// a batch then share, but at most `numSamples`.
std::vector<Trace> enumExtend(const Trace &trace, const Message &site,
                              std::optional<int64_t> numSamples = {});
/// The same for `numSamples` draws, by default one.
std::vector<Trace> mcExtend(const Trace &trace, const Message &site,
                            std::optional<int64_t> numSamples = {});

struct QueueOptions {
  /// Where a run stops, given the trace that it replays.
  std::function<bool(const Trace &, const Message &)> escapeFn = discreteEscape;
  /// What is queued then, given the run so far.
  std::function<std::vector<Trace>(const Trace &, const Message &, std::optional<int64_t>)>
      extendFn = enumExtend;
  /// The most runs in one call.
  Integer<int64_t> maxTries = 1000000;
  /// Handed to `extendFn`.
  std::optional<int64_t> numSamples = {};
};

namespace detail {

class QueueMessenger : public Messenger {
public:
  QueueMessenger(std::queue<Trace> &queue, QueueOptions options, Location location)
      : queue_(&queue), options_(std::move(options)), location_(location) {}

  template <class F, class... Args>
  auto call(F &model, Args &&...args) {
    if constexpr (std::is_void_v<decltype(model(args...))>) {
      complete([&] { model(args...); });
    } else {
      std::optional<std::decay_t<decltype(model(args...))>> result;
      complete([&] { result.emplace(model(args...)); });
      return *std::move(result);
    }
  }

private:
  void complete(const std::function<void()> &run) const;

  std::queue<Trace> *queue_;
  QueueOptions options_;
  Location location_;
};

} // namespace detail

/// Each call completes one path. It replays the partial trace at the front of the queue, and where
/// that run escapes, it queues the extensions and starts again. Begin with one empty Trace, and
/// call until the queue is empty; a call after that, or past `maxTries`, is an ErrorKind::BadUsage.
///
/// The handlers outside are reset after each run that escapes, so a trace holds the last alone. The
/// queue must outlive the result, which only one thread may call at a time.
template <class F>
[[nodiscard]] Handled<detail::QueueMessenger, F>
withQueue(F model, std::queue<Trace> &queue, QueueOptions options = {},
          std::source_location location = std::source_location::current()) {
  return {{queue, std::move(options), location}, std::move(model)};
}
[[nodiscard]] inline Decorator<detail::QueueMessenger>
withQueue(std::queue<Trace> &queue, QueueOptions options = {},
          std::source_location location = std::source_location::current()) {
  return Decorator(detail::QueueMessenger(queue, std::move(options), location));
}

} // namespace ppl
