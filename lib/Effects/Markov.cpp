#include "ppl/Effects/Markov.h"

#include "Tensor/Node.h"

#include <fmt/core.h>

namespace ppl {

Markov markov(const Size &size, MarkovOptions options, std::source_location location) {
  detail::LocationScope scope(location);
  int64_t steps = size;
  if (steps < 0 || options.history < 0)
    throw Error(ErrorKind::BadUsage,
                fmt::format("markov has size {} and history {}, but neither can be negative", steps,
                            options.history));
  return {steps, options.history};
}

} // namespace ppl
