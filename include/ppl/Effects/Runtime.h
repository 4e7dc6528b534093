#pragma once

// What the author of a handler can ask of this thread's stack.

#include "ppl/Effects/Scope.h"

#include <set>

namespace ppl {

/// The mask that a site would get here, which is undefined if there is none, and its plates.
Tensor getMask(std::source_location location = std::source_location::current());
std::vector<CondIndepStackFrame>
getPlates(std::source_location location = std::source_location::current());

/// Keeps messengers from seeing any message while it is alive. Their exit() and enter() do not run.
class [[nodiscard]] BlockedMessengers {
public:
  explicit BlockedMessengers(const std::function<bool(const Messenger &)> &predicate);
  BlockedMessengers(const BlockedMessengers &) = delete;
  BlockedMessengers &operator=(const BlockedMessengers &) = delete;
  ~BlockedMessengers();

  /// Outermost first.
  const std::vector<Messenger *> &messengers() const { return messengers_; }

private:
  std::vector<Messenger *> messengers_;
  std::vector<std::unique_ptr<Messenger>> standIns_;
  Messenger witness_;
  detail::Installation installation_;
};

/// Blocks the installed messengers that pass a test. It is never shown those that scan and compile
/// install for themselves.
inline BlockedMessengers blockMessengers(const std::function<bool(const Messenger &)> &predicate) {
  return BlockedMessengers(predicate);
}

/// Takes a batch axis for a plate: `dim`, which is negative, or else the rightmost free one. Throws
/// ErrorKind::PlateCollision if the axis or the name is taken.
int64_t allocatePlateDim(const std::string &name, std::optional<int64_t> dim = {},
                         std::source_location location = std::source_location::current());
void freePlateDim(int64_t dim) noexcept;

/// A batch axis for the values of an enumerated site, and the number of that site.
struct EnumDim {
  int64_t dim;
  int64_t id;
};

/// Frees all axes of enumeration, and has them start at `dim`, which is negative.
void setFirstAvailableDim(int64_t dim,
                          std::source_location location = std::source_location::current());
/// Takes the next axis to the left for good. With `scopeDims`, it finds the rightmost axis that is
/// neither taken nor among them, and leaves it free for other scopes. Throws ErrorKind::BadUsage
/// unless setFirstAvailableDim() or enumerate() has said where to start.
EnumDim allocateEnumDim(const std::optional<std::set<int64_t>> &scopeDims = {},
                        std::source_location location = std::source_location::current());

} // namespace ppl
