#pragma once

#include "ppl/Model/Layout.h"

namespace ppl::runtime {

/// The numbers of a Layout in the order of BridgeStan and of Stan CSV: site by site, but with the
/// first index of each changing fastest.
class Columns {
public:
  explicit Columns(const Layout &layout);

  int size() const { return static_cast<int>(positions_.size()); }
  /// "mu,beta.1.1,beta.2.1" and so on.
  const std::string &names() const { return names_; }
  /// Whether the order of the columns is the same as that of the layout.
  bool isInOrder() const { return isInOrder_; }

  std::vector<double> read(const double *columns) const;
  void write(std::span<const double> packed, double *columns) const;

private:
  /// For each column, its position in the layout.
  std::vector<size_t> positions_;
  std::string names_;
  bool isInOrder_;
};

} // namespace ppl::runtime
