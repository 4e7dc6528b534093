#pragma once

#include "ppl/Effects/ParamStore.h"
#include "ppl/Model/Layout.h"

#include <span>

namespace ppl {

struct LossOptions {
  /// See CompileOptions.
  bool fuse = true;
  /// Fixes the draws of the run that gives the params their first values.
  Integer<uint64_t> seed = 0;
  /// See CompileOptions.
  Integer<int> vectorWidth = 0;
};

struct LossResult {
  /// The loss: the first result.
  double value = 0;
  /// Every result by name. That of a function that returns one tensor is called "value".
  Data values;
  /// The gradient of the loss by the unconstrained value of each param.
  Data gradients;
};

/// A random function of params, and its gradient, as machine code bound to data. It is cheap to
/// copy, and may be called from many threads at once. See compileLoss().
class CompiledLoss {
public:
  using Function = std::function<Data(const Data &)>;

  /// See compileLoss().
  CompiledLoss(const Function &function, const Data &data, ParamStore &store,
               LossOptions options = {});

  /// At the params of a store, with the noise and the subsamples that follow from the seed. An
  /// invalid parameter, value or index is the Error that an eager run would throw.
  LossResult operator()(const ParamStore &store, uint64_t seed) const;

  /// Where the unconstrained value of each param that the function reads lies in a flat vector,
  const Layout &params() const;
  /// and where each result does, as reals.
  const Layout &results() const;
  /// That vector of params from a store, and back into one.
  std::vector<double> read(const ParamStore &store) const;
  void write(std::span<const double> params, ParamStore &store) const;

  /// The same call on flat vectors, for an optimiser's loop. It returns the loss, and writes the
  /// results unless that span is empty.
  double operator()(std::span<const double> params, uint64_t seed, std::span<double> gradient,
                    std::span<double> results = {}) const;

private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Compiles a function from `const Data &` to a scalar loss, or to a Data whose first entry is one.
/// It may trace models and draw from distributions: each draw and each subsample is made afresh in
/// every call, and one with rsample() passes gradients on.
///
/// The function is run twice, with `store` as the current one and no other handlers. The first run
/// has numbers, but for the steps of scans, and adds the params that the store lacks. The second is
/// recorded, under the rules of compile(): C++ cannot branch on a param or a draw. It is kept, to
/// explain a failure.
template <std::invocable<const Data &> F>
CompiledLoss compileLoss(F function, const Data &data, ParamStore &store,
                         LossOptions options = {}) {
  if constexpr (std::same_as<std::decay_t<std::invoke_result_t<F &, const Data &>>, Data>)
    return {std::move(function), data, store, options};
  else
    return {[function = std::move(function)](const Data &inputs) mutable {
              return Data{{"value", function(inputs)}};
            },
            data, store, options};
}

} // namespace ppl
