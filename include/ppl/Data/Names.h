#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace ppl {

/// A list of names in an option. Unlike a vector of strings, it reads `{{"a", "b"}}` as two names.
class Names {
public:
  Names() = default;
  Names(std::initializer_list<const char *> names) : names_(names.begin(), names.end()) {}
  Names(std::initializer_list<std::initializer_list<const char *>> lists) {
    for (auto list : lists)
      names_.insert(names_.end(), list.begin(), list.end());
  }
  template <std::same_as<std::string> T>
  Names(std::initializer_list<T> names) : names_(names) {}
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
