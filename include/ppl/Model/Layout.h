#pragma once

#include "ppl/Data/Data.h"

#include <unordered_map>

namespace ppl {

/// Where each site lies in a flat vector of coordinates. Sites follow one another in the order in
/// which the model reached them, each in row-major order.
class Layout {
public:
  struct Entry {
    std::string name;
    /// The shape of the site's coordinates, which for a simplex, say, is not that of its value.
    Shape shape;
    /// The position of the first, and their number.
    size_t offset = 0;
    size_t size = 0;
  };

  /// Adds a site after the others.
  void append(const std::string &name, const Shape &shape);

  /// The number of all coordinates.
  size_t dimension() const { return dimension_; }
  const std::vector<Entry> &entries() const { return entries_; }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  bool contains(const std::string &name) const { return positions_.contains(name); }
  /// Throws ErrorKind::UnknownSite if there is no such site.
  const Entry &operator[](const Key &name) const;

  /// A flat vector from the coordinates of every site, by name. Other keys are ignored.
  std::vector<double> pack(const Data &coordinates) const;
  /// The reverse, from dimension() numbers.
  Data unpack(std::span<const double> flat) const;

private:
  std::vector<Entry> entries_;
  std::unordered_map<std::string, size_t> positions_;
  size_t dimension_ = 0;
};

} // namespace ppl
