#pragma once

// Exact inference over the sites that enumerate() has given all their values.

#include "ppl/Effects/Replay.h"

namespace ppl {

/// The log density of a trace with its enumerated sites summed out, as TraceEnum_ELBO has it: their
/// common scale multiplies the logarithm of the sum, and a mask leaves an enumerated site's own
/// term alone. It is differentiable, and works under compileFunction.
///
/// A batch axis that belongs to no plate, a plate among the axes of enumeration and too short a
/// markov history are each an ErrorKind::ShapeMismatch. See also ErrorKind::Intractable,
/// ErrorKind::EnumerationScale and ErrorKind::TooLarge.
Tensor logMarginal(const Trace &trace);

/// For each enumerated site of such a trace, the posterior probabilities of its values: in the
/// shape of its plates, with one more axis at the end. Scales play no part.
Data marginals(const Trace &trace);

struct InferDiscreteOptions {
  /// See EnumMessenger.
  Integer<int64_t> firstAvailableDim = -1;
  /// 1 for a joint draw from the posterior, and 0 for the most probable assignment.
  double temperature = 1;
};

namespace detail {

class InferDiscreteMessenger : public Messenger {
public:
  InferDiscreteMessenger(InferDiscreteOptions options, std::source_location location);

  template <class F, class... Args>
  decltype(auto) call(F &model, Args &&...args) {
    auto scope = with(replay(choose([&] { static_cast<void>(model(args...)); })));
    return model(std::forward<Args>(args)...);
  }

private:
  /// The latent sites of a run, at the chosen states.
  Trace choose(const std::function<void()> &run) const;

  InferDiscreteOptions options_;
  Location location_;
};

} // namespace detail

/// A model whose marked sites take their values from the posterior. Each call runs the model twice:
/// first enumerated and hidden from the handlers outside, so condition it inside, and then with the
/// chosen values. Other latent sites keep the draws of the first run.
template <class F>
[[nodiscard]] Handled<detail::InferDiscreteMessenger, F>
inferDiscrete(F model, InferDiscreteOptions options = {},
              std::source_location location = std::source_location::current()) {
  return {{options, location}, std::move(model)};
}
[[nodiscard]] inline Decorator<detail::InferDiscreteMessenger>
inferDiscrete(InferDiscreteOptions options = {},
              std::source_location location = std::source_location::current()) {
  return Decorator(detail::InferDiscreteMessenger(options, location));
}

} // namespace ppl
