#pragma once

#include "ppl/Tensor/Error.h"

#include <fmt/core.h>

namespace ppl::detail {

/// Throws ErrorKind::BadUsage unless an option is valid. `value` is a number or an Integer.
template <class T>
void requireOption(bool valid, const char *name, T value, const char *range) {
  if (!valid)
    throw Error(ErrorKind::BadUsage,
                fmt::format("the option '{}' is {}, but must be {}", name, +value, range));
}

} // namespace ppl::detail
