#pragma once

#include "ppl/Distributions/Distribution.h"
#include "ppl/Distributions/Transform.h"

#include <variant>

namespace ppl {

/// An argument of a constructor, under its name in Pyro's spelling.
struct Argument {
  std::string name;
  std::variant<Tensor, int64_t, Shape, Distribution, Constraint, Transform> value;
};

/// The call that makes a distribution, a constraint or a transform, as an IR file spells it.
struct Description {
  std::string name;
  std::vector<Argument> arguments;
};

} // namespace ppl
