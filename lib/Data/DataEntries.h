#pragma once

// What Data holds, for the readers of file formats.

#include "ppl/Data/Data.h"

#include <unordered_map>

namespace ppl::detail {

struct DataEntries {
  struct Entry {
    /// What Data::given() and Data::operator[] return. Both are undefined if there is a problem.
    Tensor given;
    Tensor keyed;
    /// Why the entry of a file cannot be read as a tensor.
    std::string problem;
    std::vector<std::string> labels;
  };

  /// The entries of `data`, no longer shared with its copies.
  static DataEntries &edit(Data &data);

  /// Adds or replaces an entry.
  void set(const std::string &key, const Tensor &value);
  /// set() for an entry of a file, which has no origin but its key.
  void setLoaded(const std::string &key, const Tensor &value);
  /// Adds a key that is an error to read.
  void addUnreadable(const std::string &key, std::string problem);

  std::vector<std::string> keys;
  std::unordered_map<std::string, Entry> byKey;
};

} // namespace ppl::detail
