#include "Runtime/Columns.h"

#include "Report/Csv/CsvFormat.h"

#include <fmt/core.h>

#include <algorithm>
#include <climits>

namespace ppl::runtime {

Columns::Columns(const Layout &layout) {
  if (layout.dimension() > INT_MAX)
    throw Error(ErrorKind::TooLarge,
                fmt::format("the sites have {} elements, but BridgeStan counts only up to {}",
                            layout.dimension(), INT_MAX));
  for (const Layout::Entry &entry : layout) {
    const detail::CsvVariable variable{.name = entry.name, .shape = entry.shape.peek()};
    for (int64_t element : variable.elements())
      positions_.push_back(entry.offset + element);
    for (const std::string &name : variable.columns())
      names_.append(names_.empty() ? "" : ",").append(name);
  }
  isInOrder_ = std::ranges::is_sorted(positions_);
}

std::vector<double> Columns::read(const double *columns) const {
  std::vector<double> packed(positions_.size());
  for (size_t position : positions_)
    packed[position] = *columns++;
  return packed;
}

void Columns::write(std::span<const double> packed, double *columns) const {
  for (size_t position : positions_)
    *columns++ = packed[position];
}

} // namespace ppl::runtime
