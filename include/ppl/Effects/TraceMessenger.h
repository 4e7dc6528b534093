#pragma once

#include "ppl/Effects/Handler.h"
#include "ppl/Effects/Trace.h"

namespace ppl {

struct TraceOptions {
  GraphType graphType = GraphType::Flat;
  /// Records params and nothing else.
  bool paramOnly = false;
};

/// Records each site as the handlers outside it have left it. Each installation starts a new trace.
class TraceMessenger : public Messenger {
public:
  explicit TraceMessenger(TraceOptions options = {}) : options_(options) {}

  /// What has been recorded so far, and a copy of it.
  const Trace &trace() const { return trace_; }
  Trace getTrace() const { return trace_; }

  void enter() override;
  void reset() override;
  void postprocessSample(Message &message) override;
  void postprocessParam(Message &message) override;

  /// Adds the nodes "_INPUT" and "_RETURN", and appends the table of shapes to a shape error.
  template <class F, class... Args>
  std::invoke_result_t<F &, Args...> call(F &model, Args &&...args) {
    using Result = std::invoke_result_t<F &, Args...>;
    if constexpr (sizeof...(Args) == 1 && (std::same_as<std::remove_cvref_t<Args>, Data> && ...))
      recordInput(std::any(args...));
    else
      recordInput({});
    try {
      if constexpr (std::is_void_v<Result>) {
        model(std::forward<Args>(args)...);
        recordReturn({}, {});
      } else {
        Result result = model(std::forward<Args>(args)...);
        recordResult(result);
        return std::forward<Result>(result);
      }
    } catch (Error &error) {
      explain(error);
      throw;
    }
  }

private:
  template <class T>
  void recordResult(const T &result) {
    if constexpr (std::convertible_to<const T &, Tensor>)
      recordReturn(result, {});
    else if constexpr (std::copy_constructible<T>)
      recordReturn({}, result);
    else
      recordReturn({}, {});
  }
  void recordInput(std::any payload);
  void recordReturn(Tensor value, std::any payload);
  void explain(Error &error) const;

  TraceOptions options_;
  Trace trace_;
};

/// Records a run: `trace(model).getTrace(data)`, or `scope->trace()` after `with(trace())`.
[[nodiscard]] inline Handler<TraceMessenger> trace(TraceOptions options = {}) {
  return Handler(TraceMessenger(options));
}
template <class F>
[[nodiscard]] Handled<TraceMessenger, F> trace(F model, TraceOptions options = {}) {
  return {TraceMessenger(options), std::move(model)};
}

} // namespace ppl
