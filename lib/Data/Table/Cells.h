#pragma once

// What a cell looks like on its own.

#include "ppl/Data/Table.h"

namespace ppl::detail {

bool isMissing(std::string_view cell, const TableOptions &options);
/// "true" or "false" in any case.
std::optional<bool> parseBool(std::string_view cell);
/// Whether the cell is a number, with either decimal mark.
bool isNumber(std::string_view cell);
/// Whether it would be a number without a sign of currency or of per cent.
bool isAmount(std::string_view cell);
/// The cell in quotes for a message, cut short if it is long.
std::string quote(std::string_view cell);

} // namespace ppl::detail
