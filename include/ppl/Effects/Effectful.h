#pragma once

// New types of effect. See docs/extending.md.

#include "ppl/Effects/Handler.h"

namespace ppl {

struct EffectOptions {
  Infer infer = {};
  /// That of the message. An effect needs none.
  std::string name = {};
  /// If it is defined, the message is observed and starts with this value.
  Tensor obs = {};
};

namespace detail {

void checkEffectType(const std::string &type, Location location);
Tensor sendEffect(EffectCall call, EffectOptions options, bool hasResult, Location location);

} // namespace detail

template <class Signature>
class Effectful;

/// A function whose calls go through the handlers, as messages of MessageType::Effect. With no
/// handler installed it is just called.
template <class Result, class... Args>
class Effectful<Result(Args...)> {
  static_assert(std::is_void_v<Result> || std::convertible_to<Result, Tensor>,
                "an effectful function returns a tensor, a number or nothing");

public:
  using Value = std::conditional_t<std::is_void_v<Result>, void, Tensor>;

  Effectful(std::function<Result(Args...)> fn, std::string type, Location location)
      : type_(std::move(type)), fn_(unpacking(std::move(fn), std::index_sequence_for<Args...>())) {
    detail::checkEffectType(type_, location);
  }

  const std::string &type() const { return type_; }

  Value operator()(std::decay_t<Args>... args, EffectOptions options = {},
                   std::source_location location = std::source_location::current()) const {
    return static_cast<Value>(
        detail::sendEffect({.type = type_, .args = {std::any(std::move(args))...}, .fn = fn_},
                           std::move(options), !std::is_void_v<Result>, location));
  }

private:
  template <size_t... positions>
  static auto unpacking(std::function<Result(Args...)> fn, std::index_sequence<positions...>) {
    return [fn = std::move(fn)]([[maybe_unused]] EffectCall &call) -> Tensor {
      if constexpr (std::is_void_v<Result>) {
        fn(call.arg<std::decay_t<Args>>(positions)...);
        return {};
      } else {
        return fn(call.arg<std::decay_t<Args>>(positions)...);
      }
    };
  }

  std::string type_;
  std::function<Tensor(EffectCall &)> fn_;
};

/// A handler round an effect forwards its calls, so that the options stay optional.
template <class Signature>
struct detail::SignatureOf<Effectful<Signature>> {
  using Type = void;
};

/// Makes an effect of a function with one signature, whose arguments can be copied:
///
///     auto link = effectful([](const Tensor &x) { return exp(x); }, "link");
///
/// A type that is empty, or that pplc uses itself, is an ErrorKind::BadUsage.
template <class F>
[[nodiscard]] Effectful<typename detail::SignatureOf<F>::Type>
effectful(F fn, std::string type, std::source_location location = std::source_location::current()) {
  return {std::move(fn), std::move(type), location};
}
/// An effect stays as it is.
template <class Signature>
[[nodiscard]] Effectful<Signature> effectful(Effectful<Signature> fn, const std::string &) {
  return fn;
}

} // namespace ppl
