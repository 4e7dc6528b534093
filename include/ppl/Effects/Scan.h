#pragma once

// The loop that stays a loop when a model is compiled.

#include "ppl/Tensor/Integer.h"
#include "ppl/Tensor/Tensor.h"

#include <functional>
#include <utility>

namespace ppl {

struct ScanOptions {
  /// Under enumerate(), the number of earlier steps on whose sites the carry may depend.
  Integer<int64_t> history = 1;
};

namespace detail {

struct ScanStep {
  std::vector<Tensor> carry, outputs;
};
using ScanBody = std::function<ScanStep(const std::vector<Tensor> &carry, const Tensor &step)>;

ScanStep scan(const Size &length, const std::vector<Tensor> &init, const ScanBody &body,
              ScanOptions options, std::source_location location);

/// The type in which a tensor, a number or a vector of tensors is handed on.
template <class T>
using Tensors = std::conditional_t<std::convertible_to<T, Tensor>, Tensor, std::vector<Tensor>>;

inline std::vector<Tensor> toList(const Tensor &one) { return {one}; }
inline std::vector<Tensor> toList(std::vector<Tensor> many) { return many; }

template <class T>
Tensors<T> fromList(std::vector<Tensor> list) {
  if constexpr (std::same_as<Tensors<T>, Tensor>)
    return std::move(list.front());
  else
    return list;
}

template <class T>
inline constexpr bool isPair = false;
template <class A, class B>
inline constexpr bool isPair<std::pair<A, B>> = true;

template <class Carry, class Body>
auto scanWithCarry(const Size &length, const Carry &init, Body &body, ScanOptions options,
                   std::source_location location) {
  using Result = std::decay_t<std::invoke_result_t<Body &, Carry, const Tensor &>>;
  auto step = [&](const std::vector<Tensor> &carry, const Tensor &t) -> ScanStep {
    Result result = body(fromList<Carry>(carry), t);
    if constexpr (isPair<Result>)
      return {toList(std::move(result.first)), toList(std::move(result.second))};
    else
      return {toList(std::move(result)), {}};
  };
  ScanStep last = detail::scan(length, toList(init), step, options, location);
  if constexpr (isPair<Result>)
    return std::pair(fromList<Carry>(std::move(last.carry)),
                     fromList<typename Result::second_type>(std::move(last.outputs)));
  else
    return fromList<Carry>(std::move(last.carry));
}

} // namespace detail

/// Runs `body(carry, t)` for each t from 0 to below `length`, which is at least 1. The step t is an
/// integer scalar Tensor, so data is read as `y[t]`. Under compile the body runs once, on abstract
/// tensors, and stands for every step.
///
/// If the body returns the next carry, scan returns the last one. If it returns a std::pair of the
/// next carry and an output, which is a Tensor or a vector of them, scan returns the last carry and
/// the outputs stacked along a new first axis. Each carry must broadcast to the shape of `init` and
/// fit its dtype.
///
/// A trace holds the site "z" of step 3 as "z[3]"; see Trace::stacked(). Outside the scan,
/// condition, intervene and replay take either such names, or "z" with a first axis of steps.
template <class Body>
auto scan(const Size &length, const Tensor &init, Body body, ScanOptions options = {},
          std::source_location location = std::source_location::current()) {
  return detail::scanWithCarry(length, init, body, options, location);
}

/// The same, with several tensors in the carry.
template <class Body>
auto scan(const Size &length, const std::vector<Tensor> &init, Body body, ScanOptions options = {},
          std::source_location location = std::source_location::current()) {
  return detail::scanWithCarry(length, init, body, options, location);
}

/// The same with no carry: `body(t)` returns an output, or nothing.
template <class Body>
auto scan(const Size &length, Body body,
          std::source_location location = std::source_location::current()) {
  using Result = std::decay_t<std::invoke_result_t<Body &, const Tensor &>>;
  auto step = [&](const std::vector<Tensor> &, const Tensor &t) -> detail::ScanStep {
    if constexpr (std::is_void_v<Result>) {
      body(t);
      return {};
    } else {
      return {{}, detail::toList(body(t))};
    }
  };
  detail::ScanStep last = detail::scan(length, {}, step, {.history = 0}, location);
  if constexpr (!std::is_void_v<Result>)
    return detail::fromList<Result>(std::move(last.outputs));
}

} // namespace ppl
