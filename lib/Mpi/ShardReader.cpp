#include "Mpi/ShardReader.h"

#include "Algorithms/Prediction/Relabel.h"
#include "Data/DataEntries.h"
#include "Data/Formats.h"
#include "Data/Table/TableParts.h"
#include "JIT/Programs/Sharding.h"
#include "Model/FitFacts.h"
#include "Tensor/Graph/Walks.h"
#include "ppl/Tensor/Shaping.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace ppl::detail {

static constexpr std::string_view rankMark = "{rank}";

/// With too few ranks, the rows of the last files would be left out in silence.
static void refuseSpareFile(const std::string &pattern, int ranks) {
  const std::string spare = pathOfRank(pattern, ranks);
  // An array's argument may begin with its key.
  for (const std::string &path : {spare, spare.substr(spare.find('=') + 1)})
    if (std::error_code ignored; std::filesystem::exists(path, ignored))
      throw Error(ErrorKind::BadData,
                  fmt::format("no rank would read {}, since they are numbered from 0 to {}; start "
                              "a rank for each file",
                              path, ranks - 1));
}

Data withFittedMatrices(Data data, const FitRecord &fit) {
  FitFacts matrices;
  std::ranges::copy_if(FitFacts::of(fit).entries, std::back_inserter(matrices.entries),
                       [](const FitFacts::Entry &entry) { return !entry.columns.empty(); });
  return relabel(std::move(data), matrices);
}

void replaceEntry(Data &data, const std::string &key, const Tensor &value) {
  DataEntries &entries = DataEntries::edit(data);
  const auto *found = entries.find(key);
  const auto [spelling, old] = found ? *found : DataEntries::Keyed(key, {});
  entries.setLoaded(spelling, value);
  entries.byKey.at(spelling).columns = old.columns;
  if (!old.labels.empty())
    entries.setLabels(spelling, old.labels, old.isOrdered);
}

int64_t rowsIn(const Data &data, const std::string &key, int64_t axis) {
  const Shape shape = data.given(key).shape();
  if (axis < shape.rank())
    return shape[axis].peek();
  if (peekCount(shape) == 0)
    return 0;
  throw Error(ErrorKind::ShapeMismatch,
              fmt::format("the model needs '{}' to have its rows along axis {}, but it has the "
                          "shape {}",
                          key, axis, shape.str()));
}

ShardReader::ShardReader(const Ranks &ranks, Program program, std::string plate)
    : ranks_(ranks), program_(std::move(program)), plate_(std::move(plate)) {
  if (plate_.empty())
    return;
  entries_ = rowEntriesOf(program_, plate_);
  // An entry of open rank is a scale or a mask, so here it may as well be a scalar.
  Data scalars;
  for (const std::string &key : entries_.others)
    scalars.set(key, 1);
  subjectKeys_ = subjectKeysOf(RowsPart::of(program_, plate_, scalars).layout);
}

std::vector<std::string> subjectKeysOf(const RowLayout &layout) {
  std::vector<std::string> keys;
  for (const Tensor &x : topologicalOrder(layout.subjects))
    if (rawNode(x)->op == Op::Data && layout.entries.axes.contains(rawNode(x)->key))
      keys.push_back(rawNode(x)->key);
  return keys;
}

std::string pathOfRank(std::string path, int rank) {
  for (size_t at = 0; (at = path.find(rankMark, at)) != std::string::npos;)
    path.replace(at, rankMark.size(), std::to_string(rank));
  return path;
}

std::vector<std::string> ShardReader::rowKeys(const TableOptions &options,
                                              const FitRecord &fit) const {
  std::vector<std::string> keys;
  for (const auto &[key, axis] : entries_.axes) {
    keys.push_back(key);
    if (const auto matrix = options.matrices.find(key); matrix != options.matrices.end())
      keys.insert(keys.end(), matrix->second.begin(), matrix->second.end());
    else if (const FitFacts::Entry *fitted = FitFacts::of(fit).find(key))
      keys.insert(keys.end(), fitted->columns.begin(), fitted->columns.end());
  }
  return keys;
}

bool ShardReader::holdsOnlyRows(const std::string &path, const TableOptions &options,
                                const std::vector<std::string> &keys) const {
  if (keys.empty() || !isTableFile(path))
    return false;
  const std::vector<std::string> columns = columnsOf(path, options);
  auto hasAny = [&](const auto &names) {
    return std::ranges::find_first_of(columns, names, equalIgnoringCase) != columns.end();
  };
  return hasAny(keys) && !hasAny(entries_.others);
}

Data ShardReader::read(const std::string &path, const TableOptions &options, const FitRecord &fit,
                       const ReadWhole &readWhole) {
  const std::string own = pathOfRank(path, ranks_.rank());
  if (own != path && plate_.empty())
    throw Error(ErrorKind::BadUsage,
                fmt::format("{} names a file for each rank, but no plate is sharded", path));
  const std::vector<std::string> keys = rowKeys(options, fit);
  std::vector<TablePart> parts;
  ranks_.together([&] {
    if (ranks_.rank() == 0 && own != path)
      refuseSpareFile(path, ranks_.size());
    if (ranks_.rank() == 0 && ranks_.size() > 1 && own == path &&
        holdsOnlyRows(path, options, keys))
      parts = divideTable(path, options, ranks_.size(), subjectKeys_);
  });
  parts = ranks_.from(0, parts);

  Data data;
  ranks_.together([&] {
    if (std::error_code ignored; own != path && std::filesystem::file_size(own, ignored) == 0)
      isBlank_ = true;
    else
      data = parts.empty() ? readWhole(own) : readTablePart(path, options, parts[ranks_.rank()]);
  });
  for (const std::string &key : data.keys())
    if (own == path && parts.empty())
      wholeKeys_.insert(key);
    else
      wholeKeys_.erase(key);
  if (std::ranges::any_of(keys, [&](const std::string &key) { return data.contains(key); }))
    source_ = {own, options, own == path};
  return data;
}

Data ShardReader::finish(Data merged, const TableOptions &options, const FitRecord &fit) {
  ranks_.together([&] {
    if (!isBlank_)
      merged = withFittedMatrices(finishTables(std::move(merged), options), fit);
  });
  if (!plate_.empty() && ranks_.size() > 1)
    cut(merged);
  wholeKeys_.clear();
  isBlank_ = false;
  finished_ = identityOf(merged);
  return merged;
}

bool ShardReader::isWhole(const Data &data, const std::string &key) const {
  const DataEntries &entries = DataEntries::of(data);
  const auto &[spelling, entry] = *entries.find(key);
  return wholeKeys_.contains(entry.columns.empty() ? spelling
                                                   : entries.find(entry.columns.front())->first);
}

std::vector<int64_t> ShardReader::evenCounts(const Data &data, int64_t rows) const {
  std::vector<Tensor> subjects;
  for (const std::string &key : subjectKeys_)
    if (data.contains(key) && peekCount(data.given(key).shape()) == rows)
      subjects.push_back(data.given(key));
  auto goesOn = [&](int64_t row) {
    return row > 0 && row < rows &&
           std::ranges::any_of(
               subjects,
               [&](const Tensor &column) {
                 return rawNode(column)->asReal(row) == rawNode(column)->asReal(row - 1);
               });
  };
  std::vector<int64_t> counts;
  for (int64_t first = 0; std::ssize(counts) < ranks_.size();) {
    int64_t end = firstOfPart(rows, static_cast<int>(counts.size()) + 1, ranks_.size());
    while (goesOn(end))
      ++end;
    counts.push_back(end - std::exchange(first, end));
  }
  return counts;
}

void ShardReader::cut(Data &data) const {
  std::map<std::string, int64_t> whole;
  // It stays negative if no entry has been read as a share.
  int64_t count = isBlank_ ? 0 : -1;
  ranks_.together([&] {
    // An entry of open rank shows its rows only now.
    for (const auto &[key, axis] : rowEntriesOf(program_, plate_, data).axes)
      if (data.contains(key) && isWhole(data, key))
        whole[key] = axis;
      else if (data.contains(key))
        count = rowsIn(data, key, axis);
  });
  std::vector<int64_t> counts = ranks_.fromAll(count);
  ranks_.together([&] {
    for (const auto &[key, axis] : whole) {
      const int64_t all = rowsIn(data, key, axis);
      if (std::ranges::min(counts) < 0)
        counts = evenCounts(data, all);
      if (const int64_t sum = std::reduce(counts.begin(), counts.end()); all != sum)
        throw Error(ErrorKind::ShapeMismatch,
                    fmt::format("'{}' has {} rows, but other entries have {}", key, all, sum));
      const int64_t first = std::reduce(counts.begin(), counts.begin() + ranks_.rank());
      replaceEntry(data, key,
                   slice(valueOf(data.given(key)), axis, first, first + counts[ranks_.rank()]));
    }
  });
}

const void *ShardReader::identityOf(const Data &data) const {
  for (const auto &[key, axis] : entries_.axes)
    if (const auto *found = DataEntries::of(data).find(key); found && found->second.problem.empty())
      return rawNode(found->second.given)->elements;
  return nullptr;
}

RowSource ShardReader::sourceOf(const Data &data) const {
  return identityOf(data) == finished_ ? source_ : RowSource();
}

} // namespace ppl::detail
