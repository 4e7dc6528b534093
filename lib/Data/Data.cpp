#include "Data/DataEntries.h"
#include "Tensor/Failure.h"
#include "Tensor/Graph/Recording.h"

#include <fmt/core.h>

#include <algorithm>

namespace ppl {

namespace detail {

bool equalIgnoringCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lowerCase, lowerCase);
}

const DataEntries &DataEntries::of(const Data &data) {
  static const DataEntries none;
  return data.entries_ ? *data.entries_ : none;
}

const DataEntries::Keyed *DataEntries::find(const std::string &key) const {
  if (auto exact = byKey.find(key); exact != byKey.end())
    return &*exact;
  const Keyed *found = nullptr;
  for (const std::string &column : anyCaseKeys)
    if (equalIgnoringCase(column, key) && std::exchange(found, &*byKey.find(column)))
      return nullptr;
  return found;
}

Error DataEntries::missing(const std::string &key, Location location) const {
  return {ErrorKind::MissingKey,
          fmt::format("the data has no key '{}'{}{}", key, suggestNearest(key, keys), hint),
          location};
}

bool DataEntries::hasLabels() const {
  return std::ranges::any_of(byKey, [](const Keyed &entry) {
    return !entry.second.labels.empty() || !entry.second.columns.empty();
  });
}

DataEntries &DataEntries::edit(Data &data) {
  if (!data.entries_)
    data.entries_ = std::make_shared<DataEntries>();
  else if (data.entries_.use_count() > 1)
    data.entries_ = std::make_shared<DataEntries>(*data.entries_);
  return *data.entries_;
}

void DataEntries::set(const std::string &key, const Tensor &value) {
  if (!value.defined())
    throw Error(ErrorKind::BadUsage, fmt::format("the tensor for key '{}' is undefined", key));
  // A table that a model builds while it is compiled is no input of the compiled code.
  bool keepsOrigin = Recording::current() || value.isTracked() || value.isAbstract();
  Entry entry{.given = value, .keyed = keepsOrigin ? value : makeDataLeaf(key, value)};

  if (const std::shared_ptr<const ColumnLabels> &labels = rawNode(value)->labels) {
    entry.labels = labels->names;
    entry.isOrdered = labels->isOrdered;
  }

  Entry &slot = byKey[key];
  if (!slot.given.defined())
    keys.push_back(key);
  slot = std::move(entry);
}

void DataEntries::setLoaded(const std::string &key, const Tensor &value) {
  set(key, value);
  Entry &entry = byKey.at(key);
  entry.given = entry.keyed;
}

void DataEntries::setLabels(const std::string &key, std::vector<std::string> labels,
                            bool isOrdered) {
  Entry &entry = byKey.at(key);
  entry.labels = std::move(labels);
  entry.isOrdered = isOrdered;
  const Node &leaf = *rawNode(entry.keyed);
  if (leaf.op != Op::Data || !leaf.hasValue() || Recording::current())
    return;
  const bool isLoaded = rawNode(entry.given) == &leaf;
  entry.keyed = makeDataLeaf(leaf.key, entry.keyed,
                             std::make_shared<ColumnLabels>(ColumnLabels{entry.labels, isOrdered}));
  if (isLoaded)
    entry.given = entry.keyed;
}

void DataEntries::addUnreadable(const std::string &key, std::string problem) {
  byKey.emplace(key, Entry{.problem = std::move(problem)});
}

} // namespace detail

namespace {

const detail::DataEntries::Keyed &lookUp(const Data &data, const Key &key) {
  const detail::DataEntries &entries = detail::DataEntries::of(data);
  const auto *found = entries.find(key.name);
  if (!found)
    throw entries.missing(key.name, key.location);
  if (!found->second.problem.empty())
    throw Error(ErrorKind::BadData, found->second.problem, key.location);
  return *found;
}

} // namespace

Data::Data(std::initializer_list<std::pair<std::string, Tensor>> entries) {
  for (const auto &[key, value] : entries) {
    if (contains(key))
      throw Error(ErrorKind::BadData, fmt::format("key '{}' is given twice", key));
    set(key, value);
  }
}

Tensor Data::operator[](const Key &key) const {
  detail::Recording *recording = detail::Recording::current();
  if (recording && entries_ && entries_->isInput && !contains(key.name))
    if (Tensor standIn = recording->standIn(key.name); standIn.defined())
      return standIn;
  return lookUp(*this, key).second.keyed;
}

Tensor Data::given(const Key &key) const {
  const auto &[name, entry] = lookUp(*this, key);
  // In compile(condition(model, data), data) the table is the input, and must follow bind.
  const detail::Recording *recording = detail::Recording::current();
  return recording && recording->wasGiven(name, entry.keyed) ? entry.keyed : entry.given;
}

Data &Data::set(const std::string &key, const Tensor &value) {
  detail::DataEntries::edit(*this).set(key, value);
  return *this;
}

Data &Data::merge(const Data &other) {
  if (!other.entries_)
    return *this;
  std::shared_ptr<const detail::DataEntries> source = other.entries_;
  detail::DataEntries &target = detail::DataEntries::edit(*this);
  for (const std::string &key : source->keys)
    if (auto old = target.byKey.find(key);
        old == target.byKey.end() || !old->second.given.defined())
      target.keys.push_back(key);
  // An unreadable entry replaces a readable one too, and its key then leaves the list.
  for (const auto &[key, entry] : source->byKey) {
    if (!entry.given.defined())
      std::erase(target.keys, key);
    target.byKey[key] = entry;
  }
  target.anyCaseKeys.insert(source->anyCaseKeys.begin(), source->anyCaseKeys.end());
  target.hint += source->hint;
  return *this;
}

const std::vector<std::string> &Data::labels(const Key &key) const {
  const detail::DataEntries::Entry &entry = lookUp(*this, key).second;
  // The IR cannot hold strings, so a model that reads the labels is valid only for this column.
  if (detail::Recording *recording = detail::Recording::current();
      recording && entries_->isInput && !entry.labels.empty())
    recording->assume(entry.keyed, key.location);
  return entry.labels;
}

Data &Data::setLabels(const Key &key, std::vector<std::string> labels) {
  const std::string name = lookUp(*this, key).first;
  if (given(key).dtype() != DType::Int)
    throw Error(ErrorKind::BadUsage,
                fmt::format("'{}' does not hold integers, so it cannot have labels", key.name),
                key.location);
  detail::DataEntries::edit(*this).setLabels(name, std::move(labels), /*isOrdered=*/true);
  return *this;
}

bool Data::contains(const std::string &key) const {
  return detail::DataEntries::of(*this).find(key) != nullptr;
}

const std::vector<std::string> &Data::keys() const { return detail::DataEntries::of(*this).keys; }

} // namespace ppl
