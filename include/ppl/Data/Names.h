#pragma once

#include <algorithm>
#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace ppl {

/// A list of names in an option. Unlike a vector of strings, it reads `{{"a", "b"}}` as two names.
class Names {
public:
  /// An element of a braced list: any kind of string, or a further list.
  class Item {
  public:
    template <std::convertible_to<std::string_view> T>
    Item(const T &name) : names_(1, std::string(std::string_view(name))) {}
    Item(std::initializer_list<Item> items) {
      for (const Item &item : items)
        names_.insert(names_.end(), item.names_.begin(), item.names_.end());
    }

  private:
    friend class Names;
    std::vector<std::string> names_;
  };

  Names() = default;
  Names(std::initializer_list<Item> items) : names_(Item(items).names_) {}
  Names(std::vector<std::string> names) : names_(std::move(names)) {}

  bool contains(std::string_view name) const { return std::find(begin(), end(), name) != end(); }
  bool empty() const { return names_.empty(); }
  size_t size() const { return names_.size(); }
  std::vector<std::string>::const_iterator begin() const { return names_.begin(); }
  std::vector<std::string>::const_iterator end() const { return names_.end(); }

private:
  std::vector<std::string> names_;
};

} // namespace ppl
