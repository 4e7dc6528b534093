#include "Data/DataEntries.h"
#include "Data/JsonValue.h"
#include "Data/JsonWriter.h"
#include "Model/EntryDigest.h"
#include "Model/FitFacts.h"
#include "Tensor/Graph/Node.h"

#include <fmt/format.h>

#include <algorithm>

namespace ppl {

using namespace detail;

namespace {

using Entry = FitFacts::Entry;

template <class Range, class Write>
std::string jsonList(const Range &items, Write write) {
  std::vector<std::string> texts;
  std::ranges::transform(items, std::back_inserter(texts), write);
  return fmt::format("[{}]", fmt::join(texts, ","));
}

std::string jsonNames(const std::vector<std::string> &names) { return jsonList(names, jsonString); }

/// Tensors are JSON in a string, since Data's dialect has NaN and keeps integers apart from reals.
std::string jsonData(const Data &data) { return jsonString(data.toJson()); }

std::string jsonEntry(const Entry &entry) {
  return fmt::format(
      R"({{"key":{},"dtype":{},"shape":[{}],"digest":{},"observed":{:d},"gaps":[{}],)"
      R"("labels":{},"ordered":{:d},"columns":{},"groups":{},"axis":{},"values":{}}})",
      jsonString(entry.key), static_cast<int>(entry.dtype), fmt::join(entry.shape, ","),
      jsonString(entry.digest), entry.isObserved, fmt::join(entry.gaps, ","),
      jsonNames(entry.labels), entry.isOrdered, jsonNames(entry.columns), jsonString(entry.groups),
      entry.groupAxis, jsonData(entry.values.defined() ? Data{{"values", entry.values}} : Data()));
}

std::vector<std::string> readNames(const JsonValue &list) {
  std::vector<std::string> names;
  for (const JsonValue &name : list.children())
    names.push_back(name.string());
  return names;
}

std::vector<int64_t> readSizes(const JsonValue &list) {
  std::vector<int64_t> sizes;
  for (const JsonValue &size : list.children())
    if (sizes.emplace_back(size.integer()) < 0)
      throw Error(ErrorKind::BadData, "a size is negative");
  return sizes;
}

Data readData(const JsonValue &text) {
  const Data parsed = Data::parseJson(text.string());
  Data plain;
  for (const std::string &key : parsed.keys())
    plain.set(key, valueOf(parsed.given(key)));
  return plain;
}

Entry readEntry(const JsonValue &json) {
  const int64_t dtype = json["dtype"].integer();
  Entry entry{.key = json["key"].string(),
              .shape = readSizes(json["shape"]),
              .digest = json["digest"].string(),
              .isObserved = json["observed"].integer() != 0,
              .gaps = readSizes(json["gaps"]),
              .labels = readNames(json["labels"]),
              .isOrdered = json["ordered"].integer() != 0,
              .columns = readNames(json["columns"]),
              .groups = json["groups"].string(),
              .groupAxis = json["axis"].integer()};
  if (const Data values = readData(json["values"]); !values.empty())
    entry.values = values.given("values");
  if (dtype < 0 || dtype > static_cast<int64_t>(DType::Real) || entry.groupAxis < 0 ||
      entry.groupAxis >= std::max<int64_t>(std::ssize(entry.shape), 1))
    throw Error(ErrorKind::BadData, "the type or the shape of '" + entry.key + "' is invalid");
  entry.dtype = static_cast<DType>(dtype);
  return entry;
}

} // namespace

const FitFacts &FitFacts::of(const FitRecord &record) {
  static const FitFacts none;
  return record.facts_ ? *record.facts_ : none;
}

FitRecord FitFacts::record() && {
  FitRecord record;
  record.facts_ = std::make_shared<const FitFacts>(std::move(*this));
  return record;
}

const Entry *FitFacts::find(const std::string &key) const {
  auto found = std::ranges::find(entries, key, &Entry::key);
  if (found == entries.end())
    found = std::ranges::find_if(
        entries, [&](const Entry &entry) { return equalIgnoringCase(entry.key, key); });
  return found == entries.end() ? nullptr : &*found;
}

std::string detail::digestOf(const Tensor &tensor) {
  const Node &node = *rawNode(tensor);
  EntryDigest digest(node.shape.peek());
  digest.add(tensor, 0, node.count);
  return digest.str();
}

const Data &FitRecord::params() const { return FitFacts::of(*this).params; }

Names FitRecord::labelColumns() const {
  std::vector<std::string> keys;
  for (const Entry &entry : FitFacts::of(*this).entries)
    if (!entry.labels.empty())
      keys.push_back(entry.key);
  return keys;
}

Names FitRecord::sharedSites() const { return FitFacts::of(*this).sharedSites; }

std::string FitRecord::toJson() const {
  if (empty())
    return "{}";
  std::vector<std::string> summed, names;
  for (const auto &[key, rows] : facts_->rowNames)
    names.push_back(jsonString(key) + ":" + jsonNames(rows));
  for (const auto &[site, shape] : facts_->summedShapes)
    summed.push_back(fmt::format("{}:[{}]", jsonString(site), fmt::join(shape, ",")));
  return fmt::format(R"({{"entries":{},"latents":{},"shared":{},"summed":{{{}}},"names":{{{}}},)"
                     R"("params":{},"statistics":{}}})",
                     jsonList(facts_->entries, jsonEntry), jsonNames(facts_->latents),
                     jsonNames(facts_->sharedSites), fmt::join(summed, ","), fmt::join(names, ","),
                     jsonData(facts_->params), jsonData(facts_->statistics));
}

FitRecord FitRecord::parseJson(std::string_view text) {
  const JsonValue json = JsonValue::parse(text);
  if (json.children().empty())
    return {};
  FitFacts facts{.latents = readNames(json["latents"]),
                 .sharedSites = readNames(json["shared"]),
                 .params = readData(json["params"]),
                 .statistics = readData(json["statistics"])};
  std::ranges::transform(json["entries"].children(), std::back_inserter(facts.entries), readEntry);
  for (const JsonValue &shape : json["summed"].children())
    facts.summedShapes[shape.key()] = readSizes(shape);
  for (const JsonValue &rows : json["names"].children())
    facts.rowNames[rows.key()] = readNames(rows);
  return std::move(facts).record();
}

} // namespace ppl
