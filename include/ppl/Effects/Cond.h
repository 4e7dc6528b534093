#pragma once

// The branch that can be compiled, vectorised and enumerated.

#include "ppl/Effects/Scan.h"

namespace ppl {

namespace detail {

using CondBranch = std::function<std::vector<Tensor>()>;
std::vector<Tensor> cond(const Operand &predicate, const CondBranch &thenFn,
                         const CondBranch &elseFn);

template <class F>
CondBranch toBranch(F &function) {
  return [&function] {
    if constexpr (std::is_void_v<std::invoke_result_t<F &>>) {
      function();
      return std::vector<Tensor>();
    } else {
      return toList(function());
    }
  };
}

} // namespace detail

/// `thenFn()` where the predicate is not zero, and `elseFn()` elsewhere. Both return a Tensor, a
/// vector of them, or nothing.
///
/// A scalar with a value takes one branch. A predicate with axes, which are batch axes, or one that
/// compile cannot know, merges the two: sites of the same name become one, with a Choice of their
/// distributions, and the result is where(predicate, a, b), or a if both return that very tensor.
/// An observed site or a factor in only one branch is masked. Merged branches run several times, so
/// they should only compute and call primitives. They must have the same latent sites, visit the
/// sites that they share in the same order and plates, and hold no scan with sites; anything else
/// is an ErrorKind::Unsupported.
template <std::invocable Then, std::invocable Else>
auto cond(const Operand &predicate, Then thenFn, Else elseFn) {
  using Result = std::decay_t<std::invoke_result_t<Then &>>;
  using Other = std::decay_t<std::invoke_result_t<Else &>>;
  static_assert(std::is_void_v<Result> == std::is_void_v<Other> &&
                    std::same_as<detail::Tensors<Result>, detail::Tensors<Other>>,
                "the branches of cond must return the same type");
  std::vector<Tensor> results =
      detail::cond(predicate, detail::toBranch(thenFn), detail::toBranch(elseFn));
  if constexpr (!std::is_void_v<Result>)
    return detail::fromList<Result>(std::move(results));
}

} // namespace ppl
