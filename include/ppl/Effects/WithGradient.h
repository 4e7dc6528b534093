#pragma once

// A function with a derivative of the user's own.

#include "ppl/Tensor/Tensor.h"

#include <functional>
#include <vector>

namespace ppl {

/// Gives the gradient by each argument, from the arguments, the value, and the gradient by the
/// value.
using Pullback = std::function<std::vector<Tensor>(const std::vector<Tensor> &arguments,
                                                   const Tensor &value, const Tensor &gradient)>;

/// `function(arguments)`, whose derivatives are taken by `pullback` and not through the function.
/// Use it where a formula is cheaper or more exact, as for the root of an equation. The function
/// may read data and constants from outside, but a latent or a variable that is not among the
/// arguments is an ErrorKind::BadUsage. Neither may hold a site or draw a random number.
///
/// The pullback runs once, on abstract tensors, and must be linear in the gradient. What it gives
/// for an argument is summed over the axes along which that was broadcast. Forward and second
/// derivatives follow from it.
Tensor withGradient(const std::vector<Tensor> &arguments,
                    const std::function<Tensor(const std::vector<Tensor> &)> &function,
                    const Pullback &pullback,
                    std::source_location location = std::source_location::current());

} // namespace ppl
