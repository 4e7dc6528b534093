#pragma once

#include "ppl/Effects/Condition.h"
#include "ppl/Effects/Mask.h"
#include "ppl/Effects/Replay.h"
#include "ppl/Effects/Scale.h"

#include <functional>
#include <variant>

namespace ppl {

namespace detail {
struct ModelAccess;
/// The handlers that the compiler has passes for.
using OuterHandler =
    std::variant<ConditionMessenger, ReplayMessenger, ScaleMessenger, MaskMessenger>;
} // namespace detail

/// A copy of any model that takes `const Data &` or nothing. Models convert to it, so there is no
/// need to name it. What the model returns is dropped.
class Model {
public:
  template <class F>
    requires(!std::same_as<F, Model> && (std::invocable<F &, const Data &> || std::invocable<F &>))
  Model(F model) {
    peel(std::move(model));
  }

  /// Runs the model under all its handlers.
  void operator()(const Data &data) const;

private:
  friend struct detail::ModelAccess;

  template <class F>
  void peel(F model) {
    if constexpr (std::invocable<F &, const Data &>)
      body_ = [model = std::move(model)](const Data &data) mutable {
        static_cast<void>(model(data));
      };
    else
      body_ = [model = std::move(model)](const Data &) mutable { static_cast<void>(model()); };
  }
  template <class M, class F>
    requires std::same_as<M, ConditionMessenger> || std::same_as<M, ReplayMessenger> ||
             std::same_as<M, ScaleMessenger> || std::same_as<M, MaskMessenger>
  void peel(Handled<M, F> model) {
    peel(model.model());
    handlers_.emplace_back(model.messenger());
  }

  std::function<void(const Data &)> body_;
  /// Those outside the body, innermost first.
  std::vector<detail::OuterHandler> handlers_;
};

} // namespace ppl
