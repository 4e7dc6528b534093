#pragma once

// The loop that ends on a condition, and stays a loop when a model is compiled.

#include "ppl/Effects/Scan.h"

namespace ppl {

namespace detail {

using WhileCondition = std::function<Tensor(const std::vector<Tensor> &)>;
using WhileBody = std::function<std::vector<Tensor>(const std::vector<Tensor> &)>;

std::vector<Tensor> whileLoop(const Size &maxSteps, const std::vector<Tensor> &init,
                              const WhileCondition &condition, const WhileBody &body,
                              std::source_location location);

} // namespace detail

/// Replaces the carry by `body(carry)` for as long as `condition(carry)` holds, and returns the
/// last carry. Under compile the two run on abstract tensors, and stand for every step. Derivatives
/// are those of the steps that were taken.
///
/// A condition with axes stops each element by itself: a step is `where(condition, body(carry),
/// carry)`, until the condition is false throughout. The carry is broadcast and promoted as that
/// needs. Neither function may hold a site or draw a random number.
///
/// If the condition still holds after `maxSteps` steps, that is an ErrorKind::TooLarge. In a
/// compiled model it makes the log density -inf, unless the loop depends on data alone. A compiled
/// gradient reserves room for that many carries.
template <class Condition, class Body>
std::vector<Tensor> whileLoop(const Size &maxSteps, const std::vector<Tensor> &init,
                              Condition condition, Body body,
                              std::source_location location = std::source_location::current()) {
  return detail::whileLoop(maxSteps, init, condition, body, location);
}

/// The same, with one tensor in the carry.
template <class Condition, class Body>
Tensor whileLoop(const Size &maxSteps, const Tensor &init, Condition condition, Body body,
                 std::source_location location = std::source_location::current()) {
  return detail::whileLoop(
      maxSteps, {init}, [&](const std::vector<Tensor> &carry) { return condition(carry[0]); },
      [&](const std::vector<Tensor> &carry) { return std::vector<Tensor>{body(carry[0])}; },
      location)[0];
}

} // namespace ppl
