#include "Mpi/Shard.h"

#include "Data/DataEntries.h"
#include "Data/Formats.h"
#include "Data/Table/Cells.h"
#include "Data/Table/TableParts.h"
#include "Mpi/CommonLabels.h"
#include "Tensor/Graph/Walks.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

namespace ppl::detail {

Shard::Shard(const Ranks &ranks, const Program &program, const std::string &plate, Data own,
             RowSource source)
    : ranks(ranks), program(program), plate(plate), data_(std::move(own)),
      source_(std::move(source)) {
  RowEntries entries;
  int64_t count = 0;
  ranks.together([&] {
    entries = rowEntriesOf(program, plate, data_);
    count = countRows(entries);
  });
  counts_ = ranks.fromAll(count);
  if (allRows() == 0)
    throw Error(ErrorKind::BadData,
                fmt::format("no rank has any rows of the plate '{}', which would be those of '{}'",
                            plate, entries.axes.begin()->first));
  uniteLabels(entries);

  ranks.together([&] {
    if (ranks.rank() == firstHolder())
      outline_ = withoutRows(entries);
  });
  outline_ = ranks.from(firstHolder(), outline_);
  ranks.together([&] { part_ = RowsPart::of(program, plate, outline_); });
  withRows([&] {
    requireOutline();
    for (const std::string &key : layout().entries.counts) {
      if (const int64_t given =
              data_.contains(key) ? valueOf(data_.given(key)).item<int64_t>() : rows();
          given != rows() && given != allRows())
        throw Error(ErrorKind::ShapeMismatch,
                    fmt::format("'{}' is {}, but there are {} rows here, and {} on all ranks", key,
                                given, rows(), allRows()));
      replaceEntry(data_, key, rows());
    }
    replaceEntry(data_, RowLayout::countKey(plate), rows());
  });
  outline_.set(RowLayout::countKey(plate), allRows());
  requireWholeSubjects();
}

int64_t Shard::firstRow() const {
  return std::reduce(counts_.begin(), counts_.begin() + ranks.rank());
}

int64_t Shard::allRows() const { return std::reduce(counts_.begin(), counts_.end()); }

int Shard::firstHolder() const {
  return static_cast<int>(std::ranges::find_if(counts_, [](int64_t count) { return count > 0; }) -
                          counts_.begin());
}

std::string Shard::name() const {
  return fmt::format("rank {}{}", ranks.rank(),
                     source_.path.empty() ? "" : " (" + source_.path + ")");
}

int64_t Shard::countRows(const RowEntries &entries) const {
  std::optional<std::pair<std::string, int64_t>> first;
  for (const auto &[key, axis] : entries.axes) {
    if (!data_.contains(key))
      continue;
    const int64_t own = rowsIn(data_, key, axis);
    if (first && own != first->second)
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("on {}, '{}' has {} rows, but '{}' has {}", name(), first->first,
                              first->second, key, own));
    first = {key, own};
  }
  // Rows under other names must not pass for none.
  if (!first && std::ranges::any_of(data_.keys(), [&](const std::string &key) {
        return !entries.others.contains(key) && data_.given(key).rank() > 0 &&
               peekCount(data_.given(key).shape()) > 0;
      }))
    throw DataEntries::of(data_)
        .missing(entries.axes.begin()->first, {})
        .addNote(fmt::format("That is in the share of {}.", name()));
  return first ? first->second : 0;
}

void Shard::uniteLabels(const RowEntries &entries) {
  // A model may read only the count of a column.
  constexpr std::string_view suffix = "_count";
  std::vector<std::string> keys;
  for (const auto &[key, axis] : entries.axes)
    keys.push_back(key);
  for (const std::string &key : entries.others) {
    const std::string column = key.substr(0, key.size() - suffix.size());
    if (key.ends_with(suffix) && !entries.axes.contains(column) && !entries.others.contains(column))
      keys.push_back(column);
  }
  for (const std::string &key : ranks.from(firstHolder(), keys))
    detail::uniteLabels(ranks, hasRows() ? name() : "", key, data_);
}

Data Shard::withoutRows(const RowEntries &entries) const {
  Data outline;
  for (const auto &[key, axis] : entries.axes)
    if (data_.contains(key))
      outline.set(key, slice(valueOf(data_.given(key)), axis, 0, 0));
  for (const std::string &key : entries.others)
    if (data_.contains(key))
      outline.set(key, valueOf(data_.given(key)));
  return outline;
}

void Shard::requireOutline() const {
  const Data own = withoutRows(layout().entries);
  for (const std::string &key : own.keys())
    if (!outline_.contains(key))
      throw Error(ErrorKind::MissingKey,
                  fmt::format("the data of rank {} lacks '{}', which other ranks have",
                              firstHolder(), key));
  for (const std::string &key : outline_.keys()) {
    if (!own.contains(key))
      throw DataEntries::of(data_).missing(key, {});
    if (!sameValue(own.given(key), outline_.given(key)))
      throw Error(ErrorKind::BadData,
                  fmt::format(fmt::runtime(layout().entries.axes.contains(key)
                                               ? "a row of '{}' has another shape than on rank {}"
                                               : "'{}' is not that of rank {}, but it has no rows, "
                                                 "and so must be the same on all ranks"),
                              key, firstHolder()));
  }
}

void Shard::requireWholeSubjects() const {
  if (layout().subjects.empty())
    return;
  std::set<int64_t> own;
  withRows([&] {
    for (const Tensor &subjects : evaluate(layout().subjects, [&](const Tensor &leaf) {
           const Node &node = *rawNode(leaf);
           const Tensor entry = valueOf(data_.given(node.key));
           return node.op == Op::DataSize ? Tensor(entry.size(node.attributes[0]))
                                          : cast(entry, node.dtype);
         }))
      for (double subject : subjects.toVector())
        own.insert(static_cast<int64_t>(subject));
  });
  // The subjects are most often the labels of one column.
  std::vector<std::string> labels;
  if (const std::vector<std::string> keys = subjectKeysOf(layout()); hasRows() && !keys.empty())
    labels = data_.labels(keys.back());
  labels = ranks.from(firstHolder(), labels);

  const auto lists = ranks.gather(std::pair(name(), std::vector(own.begin(), own.end())));
  ranks.together([&] {
    std::unordered_map<int64_t, std::string_view> holders;
    for (const auto &[holder, subjects] : lists)
      for (int64_t subject : subjects)
        if (const auto [earlier, isNew] = holders.try_emplace(subject, holder); !isNew)
          throw Error(ErrorKind::BadData,
                      fmt::format("the subject {} of odeint has rows on {} and on {}; keep all the "
                                  "rows of a subject together, and in one file",
                                  subject >= 0 && subject < std::ssize(labels)
                                      ? quote(labels[subject])
                                      : std::to_string(subject),
                                  earlier->second, holder));
  });
}

std::string Shard::whereIs(const Error &error) const {
  const std::string note = fmt::format("That is in the share of {}", name());
  // The checks name an element as "element [3]", and a solver as "row 3: ".
  const std::string &cause = error.cause();
  const size_t element = cause.find("element [");
  if (source_.path.empty() || !isTableFile(source_.path) ||
      (element == std::string::npos && !cause.starts_with("row ")))
    return note + ".";
  const int64_t position = std::stoll(cause.substr(element == std::string::npos ? 4 : element + 9));
  const std::optional<int64_t> row =
      position < rows() ? rowOfPosition(source_.path, source_.options,
                                        position + (source_.isCommon ? firstRow() : 0))
                        : std::nullopt;
  return row ? fmt::format("{}, whose position {} is row {} of the file.", note, position, *row)
             : note + ".";
}

void Shard::withRows(const std::function<void()> &step) const {
  ranks.together([&] {
    try {
      if (hasRows())
        step();
    } catch (Error &error) {
      error.addNote(whereIs(error));
      throw;
    }
  });
}

} // namespace ppl::detail
