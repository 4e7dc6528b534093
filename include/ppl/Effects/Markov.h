#pragma once

#include "ppl/Tensor/Tensor.h"

#include <iterator>

namespace ppl {

struct MarkovOptions {
  /// The number of earlier steps on which the sites of a step may depend.
  int64_t history = 1;
};

/// The steps of a Markov chain, for a range-based for. It changes no site and no density.
class Markov {
public:
  class Iterator {
  public:
    using difference_type = std::ptrdiff_t;
    using value_type = int64_t;

    // Like a plate's iterator it stands for one pass, and is not copied.
    Iterator(Iterator &&) noexcept = default;
    Iterator &operator=(Iterator &&) noexcept = default;
    ~Iterator() = default;

    int64_t operator*() const { return step_; }
    Iterator &operator++() {
      ++step_;
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const { return step_ >= size_; }

  private:
    friend class Markov;
    explicit Iterator(int64_t size) : size_(size) {}

    int64_t size_;
    int64_t step_ = 0;
  };

  int64_t size() const { return size_; }
  int64_t history() const { return history_; }
  Iterator begin() const { return Iterator(size_); }
  std::default_sentinel_t end() const { return {}; }

private:
  friend Markov markov(const Size &, MarkovOptions, std::source_location);
  Markov(int64_t size, int64_t history) : size_(size), history_(history) {}

  int64_t size_;
  int64_t history_;
};

/// The steps from 0 to below `size`, which is converted to a number.
[[nodiscard]] Markov markov(const Size &size, MarkovOptions options = {},
                            std::source_location location = std::source_location::current());

} // namespace ppl
