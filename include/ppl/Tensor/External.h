#pragma once

// Functions in plain C++, with their derivatives, as operations on tensors. See docs/extending.md.

#include "ppl/Tensor/Integer.h"

#include <algorithm>
#include <array>
#include <functional>

namespace ppl {

class ExternalFunction;

namespace detail {

struct Body;

/// Reads the arguments, and writes results or partial derivatives.
using ArrayFunction = std::function<void(std::span<const double>, std::span<double>)>;

enum class ExternalForm : uint8_t { Elementwise, VectorToNumber, VectorToVector };

ExternalFunction makeExternal(ExternalForm form, std::string name, int64_t inputs, int64_t outputs,
                              ArrayFunction value, ArrayFunction jacobian, Location location);

template <class F, size_t... I>
auto callWithElements(const F &function, std::span<const double> x, std::index_sequence<I...>)
    -> decltype(function(double(x[I])...)) {
  return function(double(x[I])...);
}

/// The least number of doubles, from N on, that F can be called with, or 0.
template <class F, size_t N = 1>
constexpr size_t arityOf() {
  constexpr size_t mostArguments = 32;
  if constexpr (requires(const F &f) { callWithElements(f, {}, std::make_index_sequence<N>()); })
    return N;
  else if constexpr (N < mostArguments)
    return arityOf<F, N + 1>();
  else
    return 0;
}

} // namespace detail

/// What externalFunction() makes. It is cheap to copy. Tensors, programs and compiled code that use
/// it keep it alive, so its functions should capture by value.
///
/// Those functions must be pure, and safe to call from many threads at once. They may be called
/// more or less often than the model says, and also for elements that a mask or a `where` leaves
/// out. Where an argument is NaN they are not called, and the result is NaN. What they throw
/// reaches the caller as it is, from compiled code too.
///
/// A second derivative, a model as text and an exported library are each an ErrorKind::Unsupported.
class ExternalFunction {
public:
  /// The arguments are taken as reals. A wrong number of them, or of elements along the last axis,
  /// is an ErrorKind::ShapeMismatch.
  template <std::convertible_to<Tensor>... More>
  Tensor operator()(const Operand &x, const More &...more) const {
    return call({x, Tensor(more)...}, x.location());
  }

private:
  friend ExternalFunction detail::makeExternal(detail::ExternalForm, std::string, int64_t, int64_t,
                                               detail::ArrayFunction, detail::ArrayFunction,
                                               Location);
  ExternalFunction(detail::ExternalForm form, std::shared_ptr<const detail::Body> body)
      : form_(form), body_(std::move(body)) {}

  Tensor call(std::vector<Tensor> arguments, Location location) const;

  detail::ExternalForm form_;
  std::shared_ptr<const detail::Body> body_;
};

/// A function of N doubles, applied to each element of N tensors that broadcast together.
/// `partials` takes the same doubles, and returns the derivative by each: a `std::array<double,
/// N>`, or a double if N is 1. The name is for messages.
template <class Value, class Partials>
ExternalFunction externalFunction(std::string name, Value value, Partials partials,
                                  std::source_location location = std::source_location::current()) {
  constexpr size_t arity = detail::arityOf<Value>();
  static_assert(arity > 0, "the function must take from 1 to 32 doubles, and cannot be mutable");
  using Each = std::make_index_sequence<arity>;
  using Slopes = decltype(detail::callWithElements(partials, {}, Each()));
  static_assert(std::same_as<Slopes, std::array<double, arity>> ||
                    (arity == 1 && std::is_arithmetic_v<Slopes>),
                "the derivative must return a std::array with a double for each argument");
  return detail::makeExternal(
      detail::ExternalForm::Elementwise, std::move(name), arity, 1,
      [value = std::move(value)](std::span<const double> x, std::span<double> y) {
        y[0] = detail::callWithElements(value, x, Each());
      },
      [partials = std::move(partials)](std::span<const double> x, std::span<double> slopes) {
        if constexpr (std::is_arithmetic_v<Slopes>)
          slopes[0] = detail::callWithElements(partials, x, Each());
        else
          std::ranges::copy(detail::callWithElements(partials, x, Each()), slopes.begin());
      },
      location);
}

/// A function from `inputs` doubles to one, applied along the last axis of a tensor, which it
/// removes. `gradient` writes the derivative by each input into an array that starts as zeros.
ExternalFunction
externalFunction(std::string name, Integer<int64_t> inputs,
                 std::function<double(std::span<const double> x)> value,
                 std::function<void(std::span<const double> x, std::span<double> slopes)> gradient,
                 std::source_location location = std::source_location::current());

/// A function from `inputs` doubles to `outputs`, applied along the last axis of a tensor.
/// `jacobian` writes the derivative of y[i] by x[j] into slopes[i * inputs + j]. Both arrays start
/// as zeros.
ExternalFunction
externalFunction(std::string name, Integer<int64_t> inputs, Integer<int64_t> outputs,
                 std::function<void(std::span<const double> x, std::span<double> y)> value,
                 std::function<void(std::span<const double> x, std::span<double> slopes)> jacobian,
                 std::source_location location = std::source_location::current());

} // namespace ppl
