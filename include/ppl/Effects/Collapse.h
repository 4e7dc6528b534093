#pragma once

#include "ppl/Effects/Handler.h"

namespace ppl {

/// Integrates out the latent sites inside it. All its sample sites become one factor, named after
/// the first latent, which holds their exact marginal and is batched over the plates outside.
///
/// Each site may depend on one latent: the probs of a Bernoulli or a Binomial on a Beta, those of a
/// Categorical on a Dirichlet, the rate of a Poisson or an Exponential on a multiple of a Gamma,
/// and the loc of a Normal on an affine function of a Normal. Any of them may index the latent. All
/// else is an ErrorKind::NotConjugate. The latents are abstract, and mean nothing after the
/// collapse.
class CollapseMessenger : public Messenger {
public:
  void enter() override;
  void reset() override { sites_.clear(); }
  void processSample(Message &message) override;

  /// Sends the factor. A wrapped model does this when it returns; a scope, whose end cannot throw,
  /// needs `scope->finish()` as its last statement.
  void finish();

  template <class F, class... Args>
  std::invoke_result_t<F &, Args...> call(F &model, Args &&...args) {
    if constexpr (std::is_void_v<std::invoke_result_t<F &, Args...>>) {
      model(std::forward<Args>(args)...);
      finish();
    } else {
      std::invoke_result_t<F &, Args...> result = model(std::forward<Args>(args)...);
      finish();
      return std::forward<decltype(result)>(result);
    }
  }

private:
  /// Of the plates outside.
  Shape shape_;
  std::vector<Message> sites_;
};

[[nodiscard]] inline Handler<CollapseMessenger> collapse() { return Handler(CollapseMessenger()); }
template <class F>
[[nodiscard]] Handled<CollapseMessenger, F> collapse(F model) {
  return {CollapseMessenger(), std::move(model)};
}

} // namespace ppl
