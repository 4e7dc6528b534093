#pragma once

// The per-thread state behind applyStack.

#include "ppl/Effects/Messenger.h"

namespace ppl::detail {

/// The batch axes that vectorised plates occupy.
class DimAllocator {
public:
  /// Takes `dim`, or else the rightmost free axis. Throws ErrorKind::PlateCollision if the axis or
  /// the name is taken.
  int64_t allocate(const std::string &name, std::optional<int64_t> dim, Location location);
  void release(int64_t dim) noexcept;

private:
  struct Use {
    std::string name;
    int64_t dim;
    Location location;
  };
  const Use *find(int64_t dim) const;

  std::vector<Use> uses_;
};

struct Stack {
  static Stack &current();

  /// The installed messengers, outermost first.
  std::vector<Messenger *> messengers;
  DimAllocator dims;
  /// Whether sites check their parameters and observations, or leave that to a compiled model.
  bool validates = true;
};

/// While alive, gives this thread an empty Stack. The random state and ParamStore::current() stay.
class FreshStack {
public:
  FreshStack() { std::swap(hidden_, Stack::current()); }
  FreshStack(const FreshStack &) = delete;
  FreshStack &operator=(const FreshStack &) = delete;
  ~FreshStack() { std::swap(hidden_, Stack::current()); }

  const Stack &hidden() const { return hidden_; }

private:
  Stack hidden_;
};

} // namespace ppl::detail
