#pragma once

#include "Tensor/Graph/Node.h"

#include <cstdlib>

namespace ppl::detail {

/// The draws of one site, which grow in place and become a tensor without being copied.
class DrawBuffer {
public:
  /// `shape` is that of one draw. Room for `reserved` draws takes no memory until it is used.
  DrawBuffer(DType dtype, Shape shape, int64_t reserved);

  /// How many of the `planned` draws to reserve room for, if each has `elements` over all sites. It
  /// is capped, since a run that is meant to be stopped may plan more than would ever fit.
  static int64_t reservable(int64_t planned, int64_t elements);

  /// Room for `count` draws from position `first` on, which lasts until the next call.
  Element *rows(int64_t first, int64_t count);
  /// Copies all the draws of a tensor, to position `first` and on.
  void set(int64_t first, const Tensor &draws);
  /// Turns the first `count` draws into a tensor. The buffer cannot be used afterwards.
  Tensor take(int64_t count);

private:
  struct Free {
    void operator()(Element *elements) const { std::free(elements); }
  };

  void resize(int64_t draws);

  DType dtype_;
  Shape shape_;
  int64_t width_;
  int64_t capacity_ = 0;
  std::unique_ptr<Element[], Free> elements_;
};

} // namespace ppl::detail
