#include "Algorithms/Prediction/Relabel.h"

#include "Data/DataEntries.h"
#include "Data/Formats.h"
#include "Data/Numbers.h"
#include "Data/Table/Cells.h"
#include "Data/Table/Labels.h"
#include "Tensor/Graph/Node.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace ppl::detail {

namespace {

using Entry = FitFacts::Entry;
using Labels = std::vector<std::string>;

[[noreturn]] void refuse(const std::string &cause) { throw Error(ErrorKind::BadData, cause); }

std::string lowered(std::string text) {
  std::ranges::transform(text, text.begin(), lowerCase);
  return text;
}

/// The labels of a fit, and then those that new data adds.
class Numbering {
public:
  explicit Numbering(const Labels &fitted) : labels(fitted), fitted_(fitted.size()) {
    for (int64_t i = 0; i < std::ssize(fitted); ++i) {
      indices_.emplace(composed(fitted[i]), i);
      anyCase_.emplace(lowered(composed(fitted[i])), fitted[i]);
    }
  }

  int64_t indexOf(const std::string &label, const std::string &key) {
    const auto [entry, isNew] = indices_.try_emplace(composed(label), std::ssize(labels));
    if (!isNew)
      return entry->second;
    // A fit that keeps labels apart by their case has been told to.
    if (const auto twin = anyCase_.find(lowered(entry->first));
        twin != anyCase_.end() && anyCase_.size() == fitted_)
      refuse(fmt::format("'{}' has the label {}, which differs only in case from the fit's {}; "
                         "spell them alike",
                         key, quote(label), quote(twin->second)));
    labels.push_back(label);
    return entry->second;
  }

  Labels labels;

private:
  size_t fitted_;
  std::unordered_map<std::string, int64_t> indices_;
  std::unordered_map<std::string, std::string> anyCase_;
};

/// A column of new data.
struct Column {
  Tensor codes;
  Labels labels;
};

/// A table does not know that its ids are labels unless it is told.
Column labelIds(const Tensor &ids, const Entry &fitted) {
  std::map<int64_t, std::string> spellings;
  for (const std::string &label : fitted.labels)
    if (const auto id = parseInteger(label); id && !spellings.emplace(*id, label).second)
      refuse(fmt::format("the fit has the labels {} and {}, so '{}' must be read as labels "
                         "(--labels, TableOptions::labelColumns)",
                         quote(spellings[*id]), quote(label), fitted.key));
  if (spellings.empty() || ids.dtype() != DType::Int)
    refuse(
        fmt::format("'{}' had labels in the fit, such as {}, but now it has numbers; if they are "
                    "labels, say so (--labels, TableOptions::labelColumns)",
                    fitted.key, quote(fitted.labels.front())));
  const Node &node = *rawNode(ids);
  std::map<int64_t, int64_t> codes;
  for (int64_t id : std::span(node.integers(), node.count))
    codes[id];
  Column column;
  for (auto &[id, code] : codes) {
    code = std::ssize(column.labels);
    column.labels.push_back(spellings.contains(id) ? spellings[id] : std::to_string(id));
  }
  column.codes = makeConstant(DType::Int, ids.shape(), [&](Element *out) {
    for (int64_t i = 0; i < node.count; ++i)
      out[i].integer = codes[node.integers()[i]];
  });
  return column;
}

/// Nothing if the data lacks the column, or gives the fit's own indices by hand.
std::optional<Column> readColumn(const Data &data, const Entry &fitted) {
  const DataEntries &entries = DataEntries::of(data);
  const auto *found = entries.find(fitted.key);
  if (!found || !found->second.problem.empty())
    return std::nullopt;
  const Tensor values = valueOf(found->second.given);
  if (!found->second.labels.empty())
    return Column{values, found->second.labels};
  if (entries.anyCaseKeys.contains(found->first) && peekCount(values.shape()) > 0)
    return labelIds(values, fitted);
  return std::nullopt;
}

/// The data's own spelling of a key, which for a table may be in another case.
std::string spelling(const Data &data, const std::string &key) {
  const auto *found = DataEntries::of(data).find(key);
  return found ? found->first : key;
}

void replace(Data &data, const std::string &key, const Tensor &value) {
  const std::string own = spelling(data, key);
  DataEntries::edit(data).setLoaded(own, value);
}

class Relabeller {
public:
  Relabeller(Data data, const FitFacts &fit) : data(std::move(data)) {
    for (const Entry &entry : fit.entries)
      if (entry.labels.empty())
        checkNumbers(entry);
      else
        readLabels(entry);
    for (const Entry &entry : fit.entries) {
      if (!entry.columns.empty())
        followMatrix(entry);
      if (const Entry *column = fit.find(entry.groups); column && !column->labels.empty())
        followGroups(entry, *column);
      if (!entry.labels.empty())
        writeLabels(entry);
    }
  }

  Data data;

private:
  /// Columns that had the same labels, such as home and away teams, go on sharing them.
  Numbering &numberingOf(const Entry &column) {
    return numberings_.try_emplace(column.labels, column.labels).first->second;
  }
  Tensor indicesOf(const Labels &labels, const Entry &column) {
    std::vector<int64_t> indices;
    for (const std::string &label : labels)
      indices.push_back(numberingOf(column).indexOf(label, column.key));
    return tensor(indices);
  }

  void checkNumbers(const Entry &entry) const {
    const auto *found = DataEntries::of(data).find(entry.key);
    if (found && found->second.holdsWords() && entry.digest != digestOf(found->second.given))
      refuse(
          fmt::format("'{}' has labels, such as {}, but the fit had only numbers for it, so they "
                      "cannot be matched",
                      entry.key, quote(found->second.labels.front())));
  }

  void readLabels(const Entry &entry) {
    const std::optional<Column> column = readColumn(data, entry);
    if (!column)
      return;
    if (DataEntries::of(data).find(entry.key)->second.isOrdered)
      statedOrders_.insert(column->labels);
    replace(data, entry.key, indicesOf(column->labels, entry)[column->codes]);
    ownLabels_[entry.key] = column->labels;
  }

  void writeLabels(const Entry &entry) {
    const Labels &labels = numberingOf(entry).labels;
    const auto *found = DataEntries::of(data).find(entry.key);
    if (!found || !found->second.problem.empty() || found->second.given.dtype() != DType::Int)
      return;
    // A new label has a place in the order only if the new data states one that goes on the fit's.
    const bool isOrdered =
        entry.isOrdered && (labels == entry.labels || statedOrders_.contains(labels));
    const std::string key = spelling(data, entry.key), count = key + "_count";
    DataEntries::edit(data).setLabels(key, labels, isOrdered);
    // As in a table, the count is there unless a column has its name.
    if (!data.contains(count) || data.given(count).rank() == 0) {
      replace(data, count, std::ssize(labels));
      DataEntries::edit(data).anyCaseKeys.insert(spelling(data, count));
    }
  }

  void followMatrix(const Entry &entry) {
    const auto *found = DataEntries::of(data).find(entry.key);
    // A table finds its column "x" under "X" too.
    if (found && found->first != entry.key)
      found = nullptr;
    auto isThere = [&](const std::string &key) { return data.contains(key); };
    if (!found && std::ranges::any_of(entry.columns, isThere))
      data = finishTables(data, {.matrices = {{entry.key, entry.columns}}});
    else if (found && !found->second.columns.empty() &&
             !std::ranges::equal(found->second.columns, entry.columns, equalIgnoringCase) &&
             std::ranges::is_permutation(found->second.columns, entry.columns, equalIgnoringCase))
      refuse(fmt::format("the matrix '{}' has the columns {}, but in the fit they were {}",
                         entry.key, fmt::join(found->second.columns, ", "),
                         fmt::join(entry.columns, ", ")));
  }

  void followGroups(const Entry &entry, const Entry &column) {
    const Labels &labels = numberingOf(column).labels;
    const bool hasNew = labels.size() > column.labels.size();
    if (entry.shape.empty())
      return replace(data, entry.key, std::ssize(labels));
    if (!data.contains(entry.key)) {
      if (entry.values.defined() && !hasNew)
        replace(data, entry.key, entry.values);
      return;
    }
    const Tensor given = valueOf(data.given(entry.key));
    const auto own = ownLabels_.find(column.key);
    if (own == ownLabels_.end() || given.rank() != std::ssize(entry.shape) ||
        (!hasNew && digestOf(given) == entry.digest))
      return;

    // A table of groups lists them in sorted order: those of the new rows, or all that there are.
    Labels listed = own->second;
    const int64_t axis = entry.groupAxis, size = given.size(axis).peek();
    if (size != std::ssize(listed)) {
      listed = labels;
      if (!column.isOrdered)
        std::ranges::sort(
            listed, {}, [](const std::string &label) { return std::pair(sortKey(label), label); });
    }
    if (size != std::ssize(listed))
      refuse(fmt::format("'{}' needs an element for each label of '{}', in sorted order: the {} of "
                         "the new data, or all {} with those of the fit; but it has {}",
                         entry.key, column.key, own->second.size(), labels.size(), size));
    // The groups that it lacks take their values from the fit, which come after its own.
    std::vector<int64_t> sources;
    for (int64_t i = 0; i < std::ssize(labels); ++i)
      sources.push_back(size +
                        (entry.values.defined() ? std::min(i, std::ssize(column.labels) - 1) : 0));
    const std::vector<double> places = indicesOf(listed, column).toVector();
    for (int64_t i = 0; i < size; ++i)
      sources[static_cast<size_t>(places[i])] = i;
    Tensor rows = transpose(given, 0, axis);
    if (size < std::ssize(labels))
      rows = cat({rows, entry.values.defined() ? transpose(entry.values, 0, axis)
                                               : NAN * ones(rows.shape().with(0, 1))});
    replace(data, entry.key, transpose(rows[tensor(sources)], 0, axis));
  }

  std::map<Labels, Numbering> numberings_;
  /// The labels that each column came with, and those lists whose order was stated.
  std::map<std::string, Labels> ownLabels_;
  std::set<Labels> statedOrders_;
};

} // namespace

Data relabel(Data data, const FitFacts &fit) {
  // With no data at all, the model uses what it holds.
  return data.empty() ? data : Relabeller(std::move(data), fit).data;
}

} // namespace ppl::detail
