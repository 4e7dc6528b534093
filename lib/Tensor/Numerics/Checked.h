#pragma once

// The integer arithmetic of the eager kernels.

#include <cstdint>
#include <exception>

namespace ppl::detail::checked {

/// Goes no further than apply(), which then computes in reals.
struct Overflow : std::exception {};

inline int64_t add(int64_t a, int64_t b) {
  return __builtin_add_overflow(a, b, &a) ? throw Overflow() : a;
}
inline int64_t subtract(int64_t a, int64_t b) {
  return __builtin_sub_overflow(a, b, &a) ? throw Overflow() : a;
}
inline int64_t multiply(int64_t a, int64_t b) {
  return __builtin_mul_overflow(a, b, &a) ? throw Overflow() : a;
}

} // namespace ppl::detail::checked
