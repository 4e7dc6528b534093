#pragma once

#include "ppl/Data/Names.h"
#include "ppl/Effects/Handler.h"

namespace ppl {

/// Names that may be left out, which differs from an empty list. There is no need to name it.
class OptionalNames : public std::optional<Names> {
public:
  OptionalNames() = default;
  OptionalNames(std::initializer_list<Names::Item> items) : optional(Names(items)) {}
  OptionalNames(Names names) : optional(std::move(names)) {}
  OptionalNames(std::vector<std::string> names) : optional(Names(std::move(names))) {}
};

/// A message is hidden if its name or its type is listed to hide, or if `hideAll` holds and neither
/// is listed to expose. In this order, `hide` clears `hideAll`, `expose` sets it, `hideTypes`
/// clears it and `exposeTypes` sets it. A type is "observe", for an observed sample site, or a
/// Message::typeName().
struct BlockOptions {
  OptionalNames expose = {};
  /// Needs `hideAll` to be false.
  bool exposeAll = false;
  /// One of the two functions, if given, decides alone.
  std::function<bool(const Message &)> exposeFn = {};
  OptionalNames exposeTypes = {};
  OptionalNames hide = {};
  bool hideAll = true;
  std::function<bool(const Message &)> hideFn = {};
  OptionalNames hideTypes = {};
};

/// Hides messages from the handlers outside it; by default, all. A hidden site is still drawn.
/// Options that contradict each other are an ErrorKind::BadBlock.
class BlockMessenger : public Messenger {
public:
  explicit BlockMessenger(BlockOptions options = {},
                          std::source_location location = std::source_location::current());

  const BlockOptions &options() const { return options_; }
  bool hides(const Message &message) const;

  void enter() override;
  void process(Message &message) override;

private:
  BlockOptions options_;
};

[[nodiscard]] inline Handler<BlockMessenger>
block(BlockOptions options = {}, std::source_location location = std::source_location::current()) {
  return Handler(BlockMessenger(std::move(options), location));
}
template <class F>
[[nodiscard]] Handled<BlockMessenger, F>
block(F model, BlockOptions options = {},
      std::source_location location = std::source_location::current()) {
  static_assert(!std::same_as<typename detail::SignatureOf<F>::Type, bool(const Message &)>,
                "a test of messages is an option: write block({.hideFn = test})");
  return {BlockMessenger(std::move(options), location), std::move(model)};
}

} // namespace ppl
