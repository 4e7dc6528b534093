#pragma once

#include "ppl/Tensor/Tensor.h"

#include <utility>

namespace ppl::detail {

/// While alive, is told what the shape rules on this thread take on trust, since a size is open.
class SizeObserver {
public:
  SizeObserver() : outer_(std::exchange(current_, this)) {}
  SizeObserver(const SizeObserver &) = delete;
  SizeObserver &operator=(const SizeObserver &) = delete;
  virtual ~SizeObserver() { current_ = outer_; }

  /// Null if there is none.
  static SizeObserver *current() { return current_; }

  /// The sizes are equal, or one of them is 1 and broadcasts.
  virtual void agree(const Size &a, const Size &b) = 0;
  /// The first size is at most the second.
  virtual void order(const Size &least, const Size &most) = 0;

private:
  static inline constinit thread_local SizeObserver *current_ = nullptr;
  SizeObserver *outer_;
};

} // namespace ppl::detail
