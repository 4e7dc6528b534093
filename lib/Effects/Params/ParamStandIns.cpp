#include "Effects/Params/ParamStandIns.h"

#include "ppl/Distributions/Transform.h"

#include <utility>

namespace ppl::detail {

static constinit thread_local ParamStandIns *innermost = nullptr;

ParamStandIns::ParamStandIns(const ParamStore &store, Source source)
    : store_(store), source_(std::move(source)), outer_(std::exchange(innermost, this)) {}

ParamStandIns::~ParamStandIns() { innermost = outer_; }

ParamStandIns::Values ParamStandIns::seen(const ParamStore &store, const std::string &name,
                                          const Constraint &constraint, const Values &own) {
  if (!innermost || &innermost->store_ != &store)
    return own;
  auto [entry, isNew] = innermost->made_.try_emplace(name);
  if (isNew) {
    Tensor free = innermost->source_(name, own.unconstrained.shape());
    entry->second = {free, bijectTo(constraint).forward(free)};
  }
  return entry->second;
}

} // namespace ppl::detail
