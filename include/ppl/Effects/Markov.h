#pragma once

// Under enumerate(), markov promises that a site depends on no enumerated site more than `history`
// steps back, whose axis can then be used again. It changes no site and no density.

#include "ppl/Effects/Handler.h"

#include <iterator>
#include <ranges>

namespace ppl {

class MarkovMessenger;

namespace detail {
class MarkovScopes;
} // namespace detail

struct MarkovOptions {
  /// The number of earlier steps on which the sites of a step may depend.
  Integer<int64_t> history = 1;
  /// Whether a step also sees earlier visits to its position, as neighbouring branches of a
  /// recursion and the rows of a grid need.
  bool keep = false;
};

/// A chain that is one step longer for each scope of it that is open: `with(chain)` opens one, and
/// so does each call of `chain(model)`. Copies are the same chain, and threads may share one.
class MarkovChain {
public:
  using ScopeMessenger = MarkovMessenger;

  explicit MarkovChain(MarkovOptions options = {},
                       std::source_location location = std::source_location::current());

  int64_t history() const { return options_.history; }
  bool keep() const { return options_.keep; }

  template <class F>
  [[nodiscard]] Handled<MarkovMessenger, F> operator()(F model) const;

private:
  friend class detail::MarkovScopes;

  MarkovOptions options_;
  uint64_t id_;
};

/// One step of a chain.
class MarkovMessenger : public Messenger {
public:
  explicit MarkovMessenger(MarkovChain chain) : chain_(chain) {}

  void enter() override;
  void exit() noexcept override;

private:
  MarkovChain chain_;
  std::shared_ptr<detail::MarkovScopes> scopes_;
};

template <class F>
Handled<MarkovMessenger, F> MarkovChain::operator()(F model) const {
  return {MarkovMessenger(*this), std::move(model)};
}

/// The steps of a chain, for a range-based for.
class Markov {
public:
  /// Keeps the steps so far open until it is destroyed.
  class Iterator {
  public:
    using difference_type = std::ptrdiff_t;
    using value_type = int64_t;

    Iterator(Iterator &&) noexcept;
    Iterator &operator=(Iterator &&) noexcept;
    ~Iterator();

    int64_t operator*() const { return step_; }
    Iterator &operator++();
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const { return step_ >= size_; }

  private:
    friend class Markov;
    struct Steps;
    explicit Iterator(const Markov &range);

    int64_t size_;
    int64_t step_ = 0;
    /// Null unless sites are being enumerated.
    std::unique_ptr<Steps> steps_;
  };

  int64_t size() const { return size_; }
  int64_t history() const { return chain_.history(); }
  Iterator begin() const { return Iterator(*this); }
  std::default_sentinel_t end() const { return {}; }

private:
  friend Markov markov(const Size &, MarkovOptions, std::source_location);
  Markov(int64_t size, MarkovChain chain) : size_(size), chain_(chain) {}

  int64_t size_;
  MarkovChain chain_;
};

/// The steps from 0 to below `size`, which is converted to a number.
[[nodiscard]] Markov markov(const Size &size, MarkovOptions options = {},
                            std::source_location location = std::source_location::current());

/// The elements of a range, each of which is one step of a chain, for a range-based for.
template <std::ranges::input_range View>
class MarkovRange {
public:
  class Iterator {
  public:
    using difference_type = std::ranges::range_difference_t<View>;
    using value_type = std::ranges::range_value_t<View>;

    decltype(auto) operator*() const { return *position_; }
    Iterator &operator++() {
      if (++position_ == end_)
        step_.reset();
      else
        ++*step_;
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t) const { return !step_; }

  private:
    friend class MarkovRange;
    Iterator(View &view, const Markov &steps)
        : position_(std::ranges::begin(view)), end_(std::ranges::end(view)) {
      if (position_ != end_)
        step_ = steps.begin();
    }

    std::ranges::iterator_t<View> position_;
    std::ranges::sentinel_t<View> end_;
    /// Empty at the end.
    std::optional<Markov::Iterator> step_;
  };

  /// See markov().
  MarkovRange(View view, Markov steps) : view_(std::move(view)), steps_(steps) {}

  Iterator begin() { return Iterator(view_, steps_); }
  std::default_sentinel_t end() const { return {}; }

private:
  View view_;
  Markov steps_;
};

/// A step for each element. A range that is a variable is referred to, and a temporary is kept.
template <std::ranges::input_range R>
  requires std::ranges::viewable_range<R>
[[nodiscard]] MarkovRange<std::views::all_t<R>>
markov(R &&range, MarkovOptions options = {},
       std::source_location location = std::source_location::current()) {
  return {std::views::all(std::forward<R>(range)), markov(Size(INT64_MAX), options, location)};
}

[[nodiscard]] inline MarkovChain
markov(MarkovOptions options = {},
       std::source_location location = std::source_location::current()) {
  return MarkovChain(options, location);
}
/// For a function that calls the result in place of itself.
template <class F>
  requires(!std::convertible_to<F, Size> && !std::ranges::range<F>)
[[nodiscard]] Handled<MarkovMessenger, F>
markov(F model, MarkovOptions options = {},
       std::source_location location = std::source_location::current()) {
  return MarkovChain(options, location)(std::move(model));
}

} // namespace ppl
