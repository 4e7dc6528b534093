#pragma once

#include "ppl/Effects/Handler.h"
#include "ppl/Effects/Runtime.h"

namespace ppl {

/// Exactly one of `dim`, which is negative, and `name` picks the plate.
struct BlockPlateOptions {
  std::optional<int64_t> dim = {};
  std::optional<std::string> name = {};
  /// Requires that exactly one active plate matches.
  bool strict = true;
};

/// Lifts the sites in its scope out of a plate that is active when it is installed. The plate's
/// axis stays taken. Any breach of the options' rules is an ErrorKind::BadBlockPlate.
class BlockPlateMessenger : public Messenger {
public:
  explicit BlockPlateMessenger(BlockPlateOptions options,
                               std::source_location location = std::source_location::current());

  const BlockPlateOptions &options() const { return options_; }

  void enter() override;
  void exit() noexcept override { blocked_.plates.reset(); }

private:
  BlockPlateOptions options_;
  Location location_;
  /// It belongs to one installation, so a copy starts without it.
  struct Blocked {
    Blocked() = default;
    Blocked(const Blocked &) {}
    Blocked &operator=(const Blocked &) = delete;
    ~Blocked() = default;

    std::optional<BlockedMessengers> plates;
  } blocked_;
};

[[nodiscard]] inline Handler<BlockPlateMessenger>
blockPlate(BlockPlateOptions options,
           std::source_location location = std::source_location::current()) {
  return Handler(BlockPlateMessenger(std::move(options), location));
}
template <class F>
[[nodiscard]] Handled<BlockPlateMessenger, F>
blockPlate(F model, BlockPlateOptions options,
           std::source_location location = std::source_location::current()) {
  return {BlockPlateMessenger(std::move(options), location), std::move(model)};
}

} // namespace ppl
