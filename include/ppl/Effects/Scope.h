#pragma once

#include "ppl/Effects/Messenger.h"

namespace ppl {

namespace detail {

/// Keeps a messenger on this thread's stack. Throws ErrorKind::BadUsage if it is there already,
/// unless it is a ReentrantMessenger.
class Installation {
public:
  explicit Installation(Messenger &messenger);
  Installation(const Installation &) = delete;
  Installation &operator=(const Installation &) = delete;
  ~Installation();

private:
  Messenger *messenger_;
  bool reenters_ = false;
};

template <class H>
concept IsMessenger = std::derived_from<std::remove_cvref_t<H>, Messenger>;

/// A messenger, or a value that names the messenger which is made from it.
template <class H>
concept Installable =
    IsMessenger<H> || requires { typename std::remove_cvref_t<H>::ScopeMessenger; };

/// How a scope holds an argument of type `H &&`.
template <class H>
struct Held {
  using Type = typename std::remove_cvref_t<H>::ScopeMessenger;
};
template <IsMessenger H>
struct Held<H> {
  using Type =
      std::conditional_t<std::is_const_v<std::remove_reference_t<H>>, std::remove_cvref_t<H>, H>;
};

} // namespace detail

/// Keeps handlers installed until it is destroyed, which never throws. with() makes one.
template <class... Handlers>
class Scope {};

template <class First, class... Rest>
class [[nodiscard]] Scope<First, Rest...> {
public:
  explicit Scope(First &&first, Rest &&...rest)
      : messenger_(std::forward<First>(first)), installation_(messenger_),
        inner_(std::forward<Rest>(rest)...) {}
  Scope(const Scope &) = delete;
  Scope &operator=(const Scope &) = delete;
  ~Scope() = default;

  /// The first handler's messenger, as in `scope->trace()` and `scope->indices()`.
  auto *operator->() { return &messenger_; }

private:
  typename detail::Held<First>::Type messenger_;
  detail::Installation installation_;
  Scope<Rest...> inner_;
};

/// Installs handlers, plates or a ParamStore, outermost first, for the life of the result:
///
///     auto scope = with(plate("row", n), scale(0.5));
///
/// A messenger or a store in a variable is installed itself, and must outlive the scope. The scope
/// owns a temporary, and a copy of a const messenger.
template <detail::Installable First, detail::Installable... Rest>
[[nodiscard]] Scope<First, Rest...> with(First &&first, Rest &&...rest) {
  return Scope<First, Rest...>(std::forward<First>(first), std::forward<Rest>(rest)...);
}

} // namespace ppl
