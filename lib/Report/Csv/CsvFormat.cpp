#include "Report/Csv/CsvFormat.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace ppl::detail {

namespace {

std::string encodeByte(unsigned char byte) { return fmt::format("%{:02X}", byte); }

/// The length of the character at the start of the text if it can stand as it is, or else 0.
size_t plainLength(std::string_view text) {
  const auto first = static_cast<unsigned char>(text.front());
  if (first < 0x80)
    return std::isalnum(first) || first == '_' || first == '-';
  // Python refuses a file that is not UTF-8. These leading bytes allow any continuation.
  const size_t length = first >= 0xc2 && first <= 0xdf                    ? 2
                        : first >= 0xe1 && first <= 0xef && first != 0xed ? 3
                                                                          : 0;
  auto continues = [](char byte) { return (byte & 0xc0) == 0x80; };
  return length > 0 && length <= text.size() &&
                 std::ranges::all_of(text.substr(1, length - 1), continues)
             ? length
             : 0;
}

/// Calls `visit(indices)` for each element, with the first index changing fastest.
void forEachColumn(const std::vector<int64_t> &shape, auto visit) {
  if (std::ranges::count(shape, 0) > 0)
    return;
  for (std::vector<int64_t> indices(shape.size());;) {
    visit(indices);
    size_t axis = 0;
    for (; axis < shape.size() && ++indices[axis] == shape[axis]; ++axis)
      indices[axis] = 0;
    if (axis == shape.size())
      return;
  }
}

} // namespace

std::vector<int64_t> CsvVariable::elements() const {
  std::vector<int64_t> positions;
  forEachColumn(shape, [&](const std::vector<int64_t> &indices) {
    int64_t position = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis)
      position = position * shape[axis] + indices[axis];
    positions.push_back(position);
  });
  return positions;
}

std::vector<std::string> CsvVariable::columns() const {
  std::string stem = encodeWord(name);
  // Other readers would take such a site for a statistic, or for one of their own axes.
  if (!isStatistic && (stem.ends_with("__") || stem == "chain" || stem == "draw"))
    stem = stem.substr(0, stem.size() - 1) + encodeByte(stem.back());
  std::vector<std::string> names;
  forEachColumn(shape, [&](const std::vector<int64_t> &indices) {
    names.push_back(stem);
    for (int64_t index : indices)
      names.back() += fmt::format(".{}", index + 1);
  });
  return names;
}

std::string encodeWord(std::string_view text) {
  std::string word;
  while (!text.empty()) {
    const size_t length = plainLength(text);
    word += length > 0 ? std::string(text.substr(0, length)) : encodeByte(text.front());
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return word.empty() ? "%" : word;
}

std::string decodeWord(std::string_view word) {
  std::string text;
  for (size_t i = 0; i < word.size(); ++i) {
    if (word[i] != '%') {
      text += word[i];
    } else if (i + 2 < word.size()) {
      unsigned char byte = '?';
      std::from_chars(word.data() + i + 1, word.data() + i + 3, byte, 16);
      text += static_cast<char>(byte);
      i += 2;
    }
  }
  return text;
}

std::string chainStem(size_t chain) { return fmt::format("chain-{}", chain + 1); }

bool isChainFile(std::string_view name, std::string_view ending) {
  const size_t digits = std::string_view("chain-").size();
  const size_t rest = name.find_first_not_of("0123456789", digits);
  return name.starts_with("chain-") && rest > digits && rest < name.size() &&
         name.substr(rest) == ending;
}

std::vector<std::filesystem::path> chainFiles(const std::filesystem::path &folder,
                                              std::string_view ending) {
  std::vector<std::filesystem::path> files;
  std::error_code ignored;
  for (const auto &entry : std::filesystem::directory_iterator(folder, ignored))
    if (isChainFile(entry.path().filename().native(), ending))
      files.push_back(entry.path());
  std::ranges::sort(files, {}, [](const std::filesystem::path &path) {
    return std::pair(path.native().size(), path.native());
  });
  return files;
}

} // namespace ppl::detail
