#pragma once

#include "ppl/Distributions/Description.h"

namespace ppl::detail {

/// Adds the tensors among a description's arguments, at any depth.
inline void collectTensors(const Description &description, std::vector<Tensor> &tensors) {
  for (const Argument &argument : description.arguments)
    std::visit(
        [&]<class T>(const T &value) {
          if constexpr (std::same_as<T, Tensor>)
            tensors.push_back(value);
          else if constexpr (requires { value.describe(); })
            collectTensors(value.describe(), tensors);
        },
        argument.value);
}

} // namespace ppl::detail
