#pragma once

// The readers of files, for a program that combines several.

#include "ppl/Data/Table.h"

namespace ppl::detail {

Data loadJson(const std::filesystem::path &path);

/// These do what loadTable() and parseTable() do, except for the final finishTables().
Data readTable(const std::filesystem::path &path, const TableOptions &options);
Data readTableText(std::string_view text, const TableOptions &options, const std::string &source);
/// Checks that the columns which the options name exist, and adds the matrices.
Data finishTables(Data data, const TableOptions &options);

/// Data::load(), with readTable() for a table.
Data readFile(const std::filesystem::path &path, const TableOptions &options);
bool isTableFile(const std::filesystem::path &path);
bool isArrayFile(const std::filesystem::path &path);
/// A .npy file as the one entry of some Data.
Data loadArrayAs(const std::string &key, const std::filesystem::path &path);

} // namespace ppl::detail
