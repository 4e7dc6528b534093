#pragma once

// What Data holds, for the readers of file formats.

#include "ppl/Data/Data.h"

#include <set>
#include <unordered_map>

namespace ppl::detail {

struct DataEntries {
  struct Entry {
    /// Whether its values stand for labels in no stated order.
    bool holdsWords() const { return !labels.empty() && !isOrdered; }

    /// What Data::given() and Data::operator[] return. Both are undefined if there is a problem.
    Tensor given;
    Tensor keyed;
    /// Why the entry of a file cannot be read as a tensor.
    std::string problem;
    std::vector<std::string> labels;
    /// Whether the user has stated the order of the labels, so that their indices are numbers.
    bool isOrdered = false;
    /// For a matrix that was made of a table's columns, their names.
    std::vector<std::string> columns;
  };
  using Keyed = std::pair<const std::string, Entry>;

  static const DataEntries &of(const Data &data);
  /// The entries of `data`, no longer shared with its copies.
  static DataEntries &edit(Data &data);

  /// The entry that a key names, or null.
  const Keyed *find(const std::string &key) const;

  /// The error for a key that names no entry.
  Error missing(const std::string &key, Location location) const;
  /// Whether any entry has labels, or names for its columns.
  bool hasLabels() const;

  /// Adds or replaces an entry.
  void set(const std::string &key, const Tensor &value);
  /// set() for an entry of a file, which has no origin but its key.
  void setLoaded(const std::string &key, const Tensor &value);
  /// Sets the labels of an entry, which must exist under exactly this key.
  void setLabels(const std::string &key, std::vector<std::string> labels, bool isOrdered);
  /// Adds a key that is an error to read.
  void addUnreadable(const std::string &key, std::string problem);

  std::vector<std::string> keys;
  std::unordered_map<std::string, Entry> byKey;
  /// The keys of `byKey` that match regardless of letter case, as the columns of a table do.
  std::set<std::string> anyCaseKeys;
  /// Text to append to the error for a missing key, if how a file was read may explain it.
  std::string hint;
  /// Whether this is what a model is called with while it is recorded, or a copy of that.
  bool isInput = false;
};

/// Whether two names are equal but for the case of the letters A to Z.
bool equalIgnoringCase(std::string_view a, std::string_view b);
inline char lowerCase(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c + 'a' - 'A') : c;
}

} // namespace ppl::detail
