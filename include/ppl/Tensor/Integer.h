#pragma once

#include "ppl/Tensor/Tensor.h"

#include <utility>

namespace ppl {

namespace detail {
[[noreturn]] void refuseOption(const std::string &number);
} // namespace detail

/// A T in an option. Any integer and any Size converts to it, although braces let none narrow, so
/// `{.draws = rows.size(), .seed = i}` compiles. There is no need to name it.
template <std::integral T>
class Integer {
public:
  constexpr Integer() = default;
  /// A number beyond a signed T is an ErrorKind::BadUsage. For an unsigned one, it wraps round.
  template <std::integral U>
  constexpr Integer(U number) : number_(static_cast<T>(number)) {
    if (std::is_signed_v<T> && std::cmp_not_equal(number_, +number))
      detail::refuseOption(std::to_string(number));
  }
  template <class U>
  constexpr Integer(const Integer<U> &other) : Integer(static_cast<U>(other)) {}
  template <std::same_as<Size> S>
  Integer(const S &size) : Integer(static_cast<int64_t>(size)) {}

  // By reference, or g++ would pick the other conversion to bind a const T &, and then refuse it.
  constexpr operator const T &() const & { return number_; }
  constexpr operator T &() & { return number_; }

private:
  T number_ = 0;
};

} // namespace ppl
