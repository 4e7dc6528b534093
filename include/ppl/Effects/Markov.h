#pragma once

// Under enumerate(), markov promises that a site depends on no enumerated site more than `history`
// steps back, whose axis can then be used again. It changes no site and no density.

#include "ppl/Effects/Handler.h"

#include <iterator>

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

[[nodiscard]] inline MarkovChain
markov(MarkovOptions options = {},
       std::source_location location = std::source_location::current()) {
  return MarkovChain(options, location);
}
/// For a function that calls the result in place of itself.
template <class F>
  requires(!std::convertible_to<F, Size>)
[[nodiscard]] Handled<MarkovMessenger, F>
markov(F model, MarkovOptions options = {},
       std::source_location location = std::source_location::current()) {
  return MarkovChain(options, location)(std::move(model));
}

} // namespace ppl
