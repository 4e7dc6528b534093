#pragma once

// Values as words, to go from one rank to another. All ranks run one build, so this is no format.

#include "ppl/Data/Data.h"

#include <map>
#include <optional>

namespace ppl::detail {

/// One function `transfer(Packet &, T &)` both writes and reads a type.
class Packet {
public:
  using Words = std::vector<uint64_t>;

  template <class... T>
  static Words of(T... values) {
    Packet packet;
    packet(values...);
    return std::move(packet.words_);
  }
  /// Reads on from where the last call has ended.
  template <class T>
  T take() {
    T value{};
    (*this)(value);
    return value;
  }

  explicit Packet(Words words) : words_(std::move(words)), isReading_(true) {}

  bool isReading() const { return isReading_; }
  template <class... T>
  void operator()(T &...values) {
    (transfer(*this, values), ...);
  }
  void bytes(void *place, size_t count);

private:
  Packet() = default;

  Words words_;
  size_t next_ = 0;
  bool isReading_ = false;
};

/// A tensor keeps only its value, and data only its readable entries, without their labels.
void transfer(Packet &packet, Tensor &tensor);
void transfer(Packet &packet, Data &data);

template <class T>
  requires std::is_trivially_copyable_v<T>
void transfer(Packet &packet, T &value) {
  packet.bytes(&value, sizeof(T));
}

template <class List>
  requires requires(List list) { list.resize(0); }
void transfer(Packet &packet, List &list) {
  size_t size = list.size();
  packet(size);
  list.resize(size);
  if constexpr (std::is_arithmetic_v<typename List::value_type>)
    packet.bytes(list.data(), size * sizeof(typename List::value_type));
  else
    for (auto &item : list)
      packet(item);
}

template <class A, class B>
  requires(!std::is_trivially_copyable_v<std::pair<A, B>>)
void transfer(Packet &packet, std::pair<A, B> &pair) {
  packet(pair.first, pair.second);
}

template <class T>
  requires(!std::is_trivially_copyable_v<std::optional<T>>)
void transfer(Packet &packet, std::optional<T> &value) {
  bool isThere = value.has_value();
  packet(isThere);
  if (isThere)
    packet(value ? *value : value.emplace());
}

template <class Key, class T>
void transfer(Packet &packet, std::map<Key, T> &map) {
  std::vector<std::pair<Key, T>> items(map.begin(), map.end());
  packet(items);
  map.insert(items.begin(), items.end());
}

} // namespace ppl::detail
