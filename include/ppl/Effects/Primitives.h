#pragma once

// What a model is written in. Each call sends a Message through this thread's handlers.

#include "ppl/Effects/Message.h"

namespace ppl {

struct SampleOptions {
  Infer infer = {};
  /// If it is defined, the site is observed to have this value.
  Tensor obs = {};
};

/// A random variable: the value that a handler supplies, or else a draw, which is differentiable
/// where the distribution has rsample(). Except under a false mask, an invalid parameter is an
/// ErrorKind::BadParameter and an observed value outside the support an ErrorKind::BadObservation.
Tensor sample(std::string name, const Distribution &fn, SampleOptions options = {},
              std::source_location location = std::source_location::current());

/// What observe() makes of an event with a NaN in it.
enum class Missing : uint8_t {
  /// An ErrorKind::BadObservation.
  Refuse,
  /// It is masked.
  Skip,
  /// It is latent, in the site `name_unobserved`, which takes `infer`. The site `name` observes the
  /// value with the gaps filled. See docs/traces.md.
  Impute,
};

struct ObserveOptions {
  Infer infer = {};
  Missing missing = Missing::Refuse;
};

/// sample() with `obs`.
Tensor observe(std::string name, const Distribution &fn, const Tensor &value,
               ObserveOptions options = {},
               std::source_location location = std::source_location::current());

struct ParamOptions {
  /// The range of the value. An optimiser moves its unconstrained form.
  Constraint constraint = real;
  /// If it is given, the plates round the call subsample the axes before the last `eventDim`.
  std::optional<int64_t> eventDim = {};
};

/// The constrained value of a learnable parameter in ParamStore::current(). `init` and the
/// constraint count only if the store lacks the name.
Tensor param(std::string name, const Tensor &init, const ParamOptions &options = {},
             std::source_location location = std::source_location::current());
/// The same, where `init` is called only if its result is needed.
Tensor param(std::string name, std::function<Tensor()> init, const ParamOptions &options = {},
             std::source_location location = std::source_location::current());
/// A number is a value, even 0, which would otherwise also convert to an empty function.
template <class T>
  requires std::is_arithmetic_v<T>
Tensor param(std::string name, T init, const ParamOptions &options = {},
             std::source_location location = std::source_location::current()) {
  return param(std::move(name), Tensor(init), options, location);
}
/// A parameter that the store already has. Throws ErrorKind::MissingKey if it does not.
Tensor param(std::string name, std::source_location location = std::source_location::current());

/// Adds a term to the log density. The axes of `logFactor` are batch axes.
void factor(std::string name, const Tensor &logFactor,
            std::source_location location = std::source_location::current());

struct DeterministicOptions {
  /// The number of trailing axes that belong to no plate; by default, all.
  std::optional<int64_t> eventDim = {};
};

/// Records a value as an observed site that adds nothing to the log density, and returns it.
Tensor deterministic(std::string name, const Tensor &value, DeterministicOptions options = {},
                     std::source_location location = std::source_location::current());

/// The part of `data` that the plates round the call have chosen. Its last `eventDim` axes belong
/// to no plate; along a plate's axis it has the plate's full size, or size 1.
Tensor subsample(const Tensor &data, int64_t eventDim,
                 std::source_location location = std::source_location::current());

} // namespace ppl
