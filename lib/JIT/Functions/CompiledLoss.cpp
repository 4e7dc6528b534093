#include "ppl/JIT/CompiledLoss.h"

#include "Effects/Params/ParamStandIns.h"
#include "JIT/Functions/Procedure.h"
#include "Tensor/Random/Streams.h"
#include "ppl/Effects/Seed.h"

namespace ppl {

using namespace detail;

struct CompiledLoss::State {
  State(const Function &function, const Data &data, ParamStore &store, const LossOptions &options)
      : current(&store),
        procedure(
            [this, function](const Data &inputs, Procedure::Context &context) {
              ParamStandIns standIns(*current,
                                     std::bind_front(&Procedure::Context::declare, &context));
              auto scope = with(*current);
              return function(inputs);
            },
            data,
            {.differentiate = true, .fuse = options.fuse, .vectorWidth = options.vectorWidth}),
        snapshot(store) {
    current = &snapshot;
  }

  /// The caller's store while the function is recorded. That need not outlive this.
  ParamStore *current;
  Procedure procedure;
  ParamStore snapshot;
};

CompiledLoss::CompiledLoss(const Function &function, const Data &data, ParamStore &store,
                           LossOptions options) {
  keepingScans([&](ScanRecorder &) {
    Recording::Pause pause;
    auto scope = with(seed(seedFor(Purpose::FirstParams, options.seed)), store);
    function(data);
  });
  state_ = std::make_shared<State>(function, data, store, options);
}

const Layout &CompiledLoss::params() const { return state_->procedure.arguments(); }
const Layout &CompiledLoss::results() const { return state_->procedure.results(); }

std::vector<double> CompiledLoss::read(const ParamStore &store) const {
  Data values;
  for (const Layout::Entry &entry : params())
    values.set(entry.name, store.unconstrained(entry.name));
  return params().pack(values);
}

void CompiledLoss::write(std::span<const double> flat, ParamStore &store) const {
  const Data values = params().unpack(flat);
  for (const std::string &name : values.keys())
    store.setUnconstrained(name, values.given(name));
}

double CompiledLoss::operator()(std::span<const double> params, uint64_t seed,
                                std::span<double> gradient, std::span<double> results) const {
  return state_->procedure(params, seed, results, gradient);
}

LossResult CompiledLoss::operator()(const ParamStore &store, uint64_t seed) const {
  std::vector<double> gradient(params().dimension()), values(results().dimension());
  const double value = (*this)(read(store), seed, gradient, values);
  return {value, results().unpack(values), params().unpack(gradient)};
}

} // namespace ppl
