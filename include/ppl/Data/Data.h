#pragma once

#include "ppl/Tensor/Integer.h"
#include "ppl/Tensor/Tensor.h"

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace ppl {

namespace detail {
struct DataEntries;
} // namespace detail

/// A name to look up, together with the caller's line. Strings convert to it.
struct Key {
  template <std::convertible_to<std::string_view> T>
  Key(const T &name, std::source_location location = std::source_location::current())
      : name(name), location(location) {}

  std::string name;
  std::source_location location;
};

/// Named tensors, in the order in which they were added: a model's input, and pplc's one
/// dictionary type. Copies are cheap and independent.
class Data {
public:
  Data() = default;
  /// A key that is given twice is an error.
  Data(std::initializer_list<std::pair<std::string, Tensor>> entries);

  /// Reads a file by its extension, in any case: a table from .csv or .tsv, an array from .npy
  /// under the file's stem, and otherwise JSON. See parseJson(), loadTable() and loadArray().
  static Data load(const std::filesystem::path &path);
  /// Reads an object of numbers, booleans and rectangular nested arrays. An entry is an integer
  /// tensor if none of its numbers has a point or an exponent. `source` names the text in errors,
  /// which are of ErrorKind::BadData. An entry that holds text, null or an object is an error only
  /// when it is read: contains() finds it, and keys() leaves it out.
  static Data parseJson(std::string_view text, const std::string &source = "JSON");
  /// A JSON object that parseJson() reads back exactly, but for the dtype and the later axes of a
  /// tensor with no elements.
  std::string toJson() const;

  /// The entry as a tensor that remembers its key, so that CompiledModel::bind can replace it.
  /// An entry that was tracked or abstract when it was added keeps that origin instead.
  /// An absent key is an ErrorKind::MissingKey.
  Tensor operator[](const Key &key) const;

  /// The tensor as it was added. This is how handlers read their tables, in which a key names a
  /// site and says nothing of where the value came from. An entry of a file remembers its key
  /// here too, and so does one of the very Data that a model is being compiled for.
  Tensor given(const Key &key) const;

  /// Adds or replaces an entry.
  Data &set(const std::string &key, const Tensor &value);

  /// Adds or replaces every entry of `other`, with its labels.
  Data &merge(const Data &other);

  /// What each value of an integer entry stands for, from 0. Empty unless the entry was read from a
  /// column of labels, or has been given some. Replacing the entry drops them.
  const std::vector<std::string> &labels(const Key &key) const;
  /// One for each value from 0. The entry must hold integers. This states their order, so a model
  /// may use the values as numbers.
  Data &setLabels(const Key &key, std::vector<std::string> labels);

  bool contains(const std::string &key) const;
  /// In the order in which they were added. The reference lasts until the Data is changed.
  const std::vector<std::string> &keys() const;
  size_t size() const { return keys().size(); }
  bool empty() const { return keys().empty(); }

private:
  friend struct detail::DataEntries;

  std::shared_ptr<detail::DataEntries> entries_;
};

} // namespace ppl
