#include "Data/Formats.h"

#include "Data/DataEntries.h"

namespace ppl {

namespace detail {

static bool hasExtension(const std::filesystem::path &path, std::string_view extension) {
  return equalIgnoringCase(path.extension().string(), extension);
}

bool isTableFile(const std::filesystem::path &path) {
  return hasExtension(path, ".csv") || hasExtension(path, ".tsv");
}

bool isArrayFile(const std::filesystem::path &path) { return hasExtension(path, ".npy"); }

Data loadArrayAs(const std::string &key, const std::filesystem::path &path) {
  Data data;
  DataEntries::edit(data).setLoaded(key, loadArray(path));
  return data;
}

Data readFile(const std::filesystem::path &path, const TableOptions &options) {
  if (isTableFile(path))
    return readTable(path, options);
  return isArrayFile(path) ? loadArrayAs(path.stem().string(), path) : loadJson(path);
}

} // namespace detail

Data Data::load(const std::filesystem::path &path) { return detail::readFile(path, {}); }

} // namespace ppl
