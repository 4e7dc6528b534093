#pragma once

#include "ppl/Effects/Markov.h"

namespace ppl::detail {

/// As in EnumeratedDims::ids.
using DimIds = std::map<int64_t, int64_t>;

/// The chains inside one EnumMessenger, and the axes that the values of their sites vary along.
class MarkovScopes {
public:
  void enter(const MarkovChain &chain);
  void exit(const MarkovChain &chain) noexcept;
  bool inChain() const { return !open_.empty(); }

  /// The axes of each site that all the chains round it still have within their history.
  DimIds visible() const;
  /// Adds a site to the present step of each open chain.
  void add(DimIds ids);

private:
  struct Site {
    /// The number of chains round it.
    size_t depth;
    DimIds ids;
  };
  struct Chain {
    size_t history = 0;
    /// The number of steps that are open. A chain that keeps its steps may hold more.
    size_t length = 0;
    std::vector<std::vector<std::shared_ptr<const Site>>> steps;
  };

  std::map<uint64_t, Chain> chains_;
  std::vector<Chain *> open_;
};

/// Keeps steps of a chain open while it is alive.
class OpenSteps {
public:
  OpenSteps(std::shared_ptr<MarkovScopes> scopes, MarkovChain chain)
      : scopes_(std::move(scopes)), chain_(chain) {}
  OpenSteps(const OpenSteps &) = delete;
  OpenSteps &operator=(const OpenSteps &) = delete;
  ~OpenSteps() {
    for (; count_ > 0; --count_)
      scopes_->exit(chain_);
  }

  /// Does nothing if the scopes are null.
  void advance() {
    if (!scopes_)
      return;
    scopes_->enter(chain_);
    ++count_;
  }

private:
  std::shared_ptr<MarkovScopes> scopes_;
  MarkovChain chain_;
  int64_t count_ = 0;
};

} // namespace ppl::detail
