#include "Data/Table/LabelColumn.h"

#include "Data/DataEntries.h"
#include "Data/Table/Column.h"
#include "Data/Table/Labels.h"

#include <fmt/core.h>

namespace ppl::detail {

void setLabelColumn(Data &data, const std::string &name, std::span<const std::string> cells,
                    const std::vector<std::string> &categories, bool isOrdered) {
  const TableOptions options{.levels = {{name, categories}}, .missing = {}};
  Column column(composed(name), options);
  for (const std::string &cell : cells)
    column.append(cell);
  column.survey();

  const std::string count = name + "_count";
  const bool isCountFree = !data.contains(count);
  DataEntries &entries = DataEntries::edit(data);
  try {
    Column::Values values = std::move(column).convert({}, '.');
    entries.setLoaded(name, values.tensor);
    if (isCountFree)
      entries.setLoaded(count, std::ssize(*values.labels));
    entries.setLabels(name, std::move(*values.labels), isOrdered);
  } catch (const CellFault &fault) {
    const std::string problem =
        fmt::format("column '{}', position {}: {}", name, fault.position, fault.cause);
    entries.addUnreadable(name, problem);
    if (isCountFree)
      entries.addUnreadable(count, problem);
  }
}

} // namespace ppl::detail
