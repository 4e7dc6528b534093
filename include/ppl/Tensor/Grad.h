#pragma once

#include "ppl/Tensor/Tensor.h"

namespace ppl {

/// The numbers of x as a new tracked real tensor, for grad to differentiate by.
Tensor variable(const Operand &x);

/// x, with no gradient flowing back through it. It still follows the data that it came from.
Tensor detach(const Operand &x);

/// The numbers of x and nothing of their origin: bind leaves the result as it is. Under compile,
/// the rules of Tensor::item() apply.
Tensor constant(const Operand &x);

/// The gradient of the scalar y by each of xs, which are real and tracked. The results are
/// tensors like any other, and can be differentiated again. A derivative that has no rule is an
/// ErrorKind::Unsupported.
///
/// An element that a zero in the data holds constant adds nothing, even where the slope behind it
/// is infinite, as in `sqrt(x * dose)` for a dose of 0.
std::vector<Tensor> grad(const Operand &y, const std::vector<Tensor> &xs);

/// How y, of any shape, changes as each of xs moves in its direction: the product of the Jacobian
/// and a vector, by forward differentiation. A direction broadcasts to the shape of its tensor. The
/// rules of grad() apply, and `jvp(grad(y, {x})[0], {x}, {v})` is the Hessian times v.
Tensor jvp(const Operand &y, const std::vector<Tensor> &xs, const std::vector<Tensor> &directions);

} // namespace ppl
