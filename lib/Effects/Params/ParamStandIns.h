#pragma once

#include "ppl/Effects/ParamStore.h"

#include <unordered_map>

namespace ppl::detail {

/// While alive, gives this thread other values for the params of one store, which stays as it is.
class ParamStandIns {
public:
  /// Is asked once for each param that is read, for its unconstrained value.
  using Source = std::function<Tensor(const std::string &name, const Shape &shape)>;

  struct Values {
    Tensor unconstrained;
    Tensor constrained;
  };

  ParamStandIns(const ParamStore &store, Source source);
  ParamStandIns(const ParamStandIns &) = delete;
  ParamStandIns &operator=(const ParamStandIns &) = delete;
  ~ParamStandIns();

  /// What this thread sees in place of a store's own values: those, if nothing stands in.
  static Values seen(const ParamStore &store, const std::string &name, const Constraint &constraint,
                     const Values &own);

private:
  const ParamStore &store_;
  Source source_;
  std::unordered_map<std::string, Values> made_;
  ParamStandIns *outer_;
};

} // namespace ppl::detail
