#include "Effects/Trace/ShapeTable.h"

#include "ppl/Effects/Trace.h"

#include <fmt/core.h>

#include <array>

namespace ppl {

namespace {

using Row = std::array<std::string, 6>;

std::string_view roleOf(const Message &site) {
  if (site.type == MessageType::Param)
    return "param";
  if (site.kind == SiteKind::Random)
    return site.isObserved ? "observed" : "latent";
  if (site.kind == SiteKind::PlateIndices)
    return "plate";
  return site.kind == SiteKind::Factor ? "factor" : "deterministic";
}

Row rowOf(const Message &site) {
  std::string plates;
  for (const CondIndepStackFrame &frame : site.condIndepStack)
    plates += fmt::format("{}{} ({})", plates.empty() ? "" : ", ", frame.name,
                          frame.dim ? fmt::format("dim {}", *frame.dim) : "loop");
  return {site.name,
          std::string(roleOf(site)),
          site.fn.defined() ? site.fn.batchShape().str() : "",
          site.fn.defined() ? site.fn.eventShape().str() : "",
          site.value.defined() ? site.value.shape().str() : "",
          plates};
}

/// A table with a row for each sample and param site, or for the last `maxRows` of them.
std::string formatShapeTable(const std::string &title, std::span<const Message> nodes,
                             size_t maxRows) {
  std::vector<const Message *> sites;
  for (const Message &node : nodes)
    if (node.type == MessageType::Sample || node.type == MessageType::Param)
      sites.push_back(&node);
  size_t omitted = sites.size() - std::min(sites.size(), maxRows);

  std::vector<Row> rows = {{"site", "kind", "batch", "event", "value", "plates"}};
  for (const Message *site : std::span(sites).subspan(omitted))
    rows.push_back(rowOf(*site));
  std::array<size_t, std::tuple_size_v<Row>> widths{};
  for (const Row &row : rows)
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());

  std::string table = title;
  if (omitted > 0)
    table += fmt::format(" (after {} earlier sites)", omitted);
  for (const Row &row : rows) {
    table += '\n';
    for (size_t column = 0; column < row.size(); ++column)
      table += fmt::format("  {:{}}", row[column], widths[column]);
    table.erase(table.find_last_not_of(' ') + 1);
  }
  return table;
}

} // namespace

void detail::addShapeTable(Error &error, std::span<const Message> nodes) {
  // An error shows the sites that led up to it, not all of a long trace.
  constexpr size_t maxRows = 30;
  const std::string title = ShapeTableOptions().title;
  if (error.kind() == ErrorKind::ShapeMismatch && error.cause().find(title) == std::string::npos)
    error.addNote(formatShapeTable(title, nodes, maxRows));
}

std::string Trace::formatShapes(const ShapeTableOptions &options) const {
  const size_t count = options.lastSite ? &(*this)[*options.lastSite] - nodes().data() + 1 : size();
  return formatShapeTable(options.title, nodes().first(count), count);
}

std::string Trace::formatShapes(const Key &lastSite) const {
  return formatShapes({.lastSite = lastSite});
}

} // namespace ppl
