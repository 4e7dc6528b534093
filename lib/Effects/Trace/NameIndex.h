#pragma once

#include "ppl/Effects/Message.h"

namespace ppl::detail {

/// The positions of a list of nodes, by name. It is one array, with linear probing: the allocations
/// and cache misses of an unordered_map were a third of the cost of a site in a long trace.
class NameIndex {
public:
  /// `nodes` is the list whose names have been added, in order.
  std::optional<size_t> find(const std::string &name, std::span<const Message> nodes) const {
    if (slots_.empty())
      return {};
    uint32_t hash = hashOf(name);
    for (size_t i = hash; slot(i).position != vacant; ++i)
      if (slot(i).hash == hash && nodes[slot(i).position].name == name)
        return slot(i).position;
    return {};
  }

  /// Gives a new name the next position.
  void add(const std::string &name) {
    if (2 * size_t{count_} >= slots_.size()) {
      std::vector<Slot> old(std::max<size_t>(16, 2 * slots_.size()));
      old.swap(slots_);
      for (Slot moved : old)
        if (moved.position != vacant)
          place(moved);
    }
    place({hashOf(name), count_++});
  }

private:
  static constexpr uint32_t vacant = UINT32_MAX;
  struct Slot {
    uint32_t hash = 0;
    uint32_t position = vacant;
  };

  static uint32_t hashOf(const std::string &name) {
    return static_cast<uint32_t>(std::hash<std::string>()(name));
  }
  size_t wrap(size_t i) const { return i & (slots_.size() - 1); }
  const Slot &slot(size_t i) const { return slots_[wrap(i)]; }
  void place(Slot entry) {
    size_t i = entry.hash;
    while (slot(i).position != vacant)
      ++i;
    slots_[wrap(i)] = entry;
  }

  /// Their number is a power of two, and about half or more are vacant.
  std::vector<Slot> slots_;
  uint32_t count_ = 0;
};

} // namespace ppl::detail
