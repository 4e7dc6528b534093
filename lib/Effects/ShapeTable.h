#pragma once

#include "ppl/Effects/Message.h"

namespace ppl::detail {

/// The first line of a table of shapes.
inline constexpr std::string_view shapeTableTitle = "Trace shapes:";

/// A table with a row for each sample and param site, or for the last `maxRows` of them.
std::string formatShapeTable(std::span<const Message> nodes, size_t maxRows);

/// Appends the table to a shape error, unless it has one.
void addShapeTable(Error &error, std::span<const Message> nodes);

} // namespace ppl::detail
