#pragma once

// What the writer and the reader of Stan CSV files agree on. docs/reports.md describes the format.

#include "ppl/Tensor/Tensor.h"

#include <array>
#include <filesystem>

namespace ppl::detail {

constexpr int csvVersion = 2;
/// The file beside the draws that holds all the params that were fitted with them, a guide's too.
constexpr std::string_view paramsFile = "fitted-params.json";
/// Ends the name of a file whose run has not ended well.
constexpr std::string_view partialSuffix = ".partial";
/// The names of the element types, in the order of DType.
constexpr std::array<std::string_view, 3> csvTypeNames = {"boolean", "integer", "real"};
/// Other readers expect these columns first, so draws without statistics get them, as zeros.
constexpr std::array<std::string_view, 2> placeholderColumns = {"lp__", "accept_stat__"};

/// A site or a statistic, which has a column for each element.
struct CsvVariable {
  /// For each column, the position of its element in row-major order. From one column to the next
  /// the first index changes fastest.
  std::vector<int64_t> elements() const;
  /// "beta.1.1", "beta.2.1" and so on.
  std::vector<std::string> columns() const;
  bool operator==(const CsvVariable &) const = default;

  std::string name;
  DType dtype = DType::Real;
  /// The shape of one draw.
  std::vector<int64_t> shape;
  bool isStatistic = false;
};

/// Encodes text as one word that is safe in any reader of Stan CSV. Each byte other than a letter,
/// a digit, '_', '-' or most UTF-8 becomes an escape such as %2C. Empty text becomes a lone %.
std::string encodeWord(std::string_view text);
std::string decodeWord(std::string_view word);

/// "chain-1" for chain 0.
std::string chainStem(size_t chain);
/// Whether a name is chain-N with this ending.
bool isChainFile(std::string_view name, std::string_view ending);
/// The files of a folder that are called chain-N with this ending, in the order of N.
std::vector<std::filesystem::path> chainFiles(const std::filesystem::path &folder,
                                              std::string_view ending);

} // namespace ppl::detail
