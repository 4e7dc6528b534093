#pragma once

// The three forms of a handler: `scale(model, 0.5)`, `scale(0.5)(model)` and `with(scale(0.5))`.

#include "ppl/Effects/Scope.h"

namespace ppl {

template <class M, class F>
class Handled;

namespace detail {

template <class Function>
struct FunctionSignature;
template <class Signature>
struct FunctionSignature<std::function<Signature>> {
  using Type = Signature;
};

/// `Result(Args...)` for a callable with one signature, and void for any other.
template <class F>
struct SignatureOf {
  using Type = void;
};
template <class F>
  requires requires(F model) { std::function(model); }
struct SignatureOf<F> : FunctionSignature<decltype(std::function(std::declval<F>()))> {};

template <class M>
concept RecordsTrace = requires(M messenger) { messenger.getTrace(); };

/// The state of a wrapped model, and one run of it.
template <class M, class F>
class HandledBase {
public:
  HandledBase(M messenger, F model) : messenger_(std::move(messenger)), model_(std::move(model)) {}

  /// What each call copies and installs.
  const M &messenger() const { return messenger_; }
  /// The model inside.
  const F &model() const { return model_; }

protected:
  template <class... Args>
  decltype(auto) run(M &messenger, Args &&...args) const {
    Installation installation(messenger);
    return messenger.call(model_, std::forward<Args>(args)...);
  }

private:
  M messenger_;
  // As with std::function, a const wrapper can call a mutable lambda.
  mutable F model_;
};

/// Adds calls that forward whatever they are given, for a generic or overloaded model.
template <class M, class F, class Signature = typename SignatureOf<F>::Type>
class HandledCalls : public HandledBase<M, F> {
public:
  using HandledBase<M, F>::HandledBase;

  template <class... Args>
    requires std::invocable<F &, Args...>
  decltype(auto) operator()(Args &&...args) const {
    M messenger = this->messenger();
    return this->run(messenger, std::forward<Args>(args)...);
  }
  template <class... Args>
    requires std::invocable<F &, Args...> && RecordsTrace<M>
  auto getTrace(Args &&...args) const {
    M messenger = this->messenger();
    static_cast<void>(this->run(messenger, std::forward<Args>(args)...));
    return messenger.getTrace();
  }
};

/// Adds calls with the model's own parameters, which can therefore take braced lists.
template <class M, class F, class Result, class... Args>
class HandledCalls<M, F, Result(Args...)> : public HandledBase<M, F> {
public:
  using HandledBase<M, F>::HandledBase;

  Result operator()(Args... args) const {
    M messenger = this->messenger();
    return this->run(messenger, std::forward<Args>(args)...);
  }
  auto getTrace(Args... args) const
    requires RecordsTrace<M>
  {
    M messenger = this->messenger();
    static_cast<void>(this->run(messenger, std::forward<Args>(args)...));
    return messenger.getTrace();
  }
};

} // namespace detail

/// The model F under the messenger M. It is called as F is; if M is a TraceMessenger, getTrace()
/// takes the same arguments and returns the Trace. messenger() and model() give the parts.
///
/// Each call installs a fresh copy of the messenger, so any number of threads may call one Handled
/// if they may call the model. A messenger that reports to its owner does so through a pointer.
template <class M, class F>
class Handled : public detail::HandledCalls<M, F> {
public:
  Handled(M messenger, F model)
      : detail::HandledCalls<M, F>(std::move(messenger), std::move(model)) {}
};

/// The model inside all the handlers that wrap it.
template <class F>
const auto &unwrap(const F &model) {
  if constexpr (requires { []<class M, class G>(const Handled<M, G> &) {}(model); })
    return unwrap(model.model());
  else
    return model;
}

/// A messenger that can also be applied to a model.
template <std::derived_from<Messenger> M>
class Handler : public M {
public:
  explicit Handler(M messenger) : M(std::move(messenger)) {}

  template <class F>
  [[nodiscard]] Handled<M, F> operator()(F model) const {
    return {*this, std::move(model)};
  }
};

/// A handler that runs its model in a way of its own, and so has no scoped form.
template <std::derived_from<Messenger> M>
class Decorator {
public:
  explicit Decorator(M messenger) : messenger_(std::move(messenger)) {}

  template <class F>
  [[nodiscard]] Handled<M, F> operator()(F model) const {
    return {messenger_, std::move(model)};
  }

private:
  M messenger_;
};

/// The three forms for a messenger of your own, with the arguments of its constructor:
///
///     inline constexpr HandlerForms<TemperMessenger> temper;
///
/// If all the arguments fit a constructor, none of them is taken for a model.
template <std::derived_from<Messenger> M>
struct HandlerForms {
  template <class... Args>
    requires std::constructible_from<M, Args...>
  [[nodiscard]] Handler<M> operator()(Args &&...args) const {
    return Handler<M>(M(std::forward<Args>(args)...));
  }
  template <class F, class... Args>
    requires(!std::constructible_from<M, F, Args...> && std::constructible_from<M, Args...>)
  [[nodiscard]] Handled<M, std::decay_t<F>> operator()(F &&model, Args &&...args) const {
    return {M(std::forward<Args>(args)...), std::forward<F>(model)};
  }
};

} // namespace ppl
