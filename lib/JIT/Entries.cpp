#include "JIT/Entries.h"

#include "Data/DataEntries.h"
#include "ppl/Tensor/Grad.h"

namespace ppl::detail {

std::map<std::string, Tensor> entriesOf(const Data &data) {
  std::map<std::string, Tensor> entries;
  for (const std::string &key : data.keys())
    entries[key] = data[key];
  return entries;
}

Data inputFor(const Recording &recording, const Data &data) {
  Data input = data;
  DataEntries &entries = DataEntries::edit(input);
  entries.isInput = true;
  for (const auto &[key, leaf] : recording.entries()) {
    DataEntries::Entry &entry = entries.byKey.at(key);
    entry.given = entry.keyed = leaf;
  }
  return input;
}

Data withCaptured(Data data, const Recording &recording) {
  const Recording::Pause pause;
  for (const auto &[key, leaf] : recording.entries()) {
    if (data.contains(key))
      continue;
    data.set(key, valueOf(leaf));
    if (const std::shared_ptr<const ColumnLabels> &labels = rawNode(leaf)->labels)
      DataEntries::edit(data).setLabels(key, labels->names, labels->isOrdered);
  }
  return data;
}

DataForm::DataForm(const Data &data) {
  for (const std::string &key : data.keys()) {
    const DataEntries::Entry &entry = DataEntries::of(data).byKey.at(key);
    const Node &node = *rawNode(entry.given);
    types_[key] = {node.dtype, node.shape.rank()};
    if (!entry.labels.empty())
      labels_[key] = {entry.labels, entry.isOrdered};
  }
}

const Data &revealed(const Data &data) {
  if (Recording::current())
    for (const std::string &key : data.keys())
      constant(data.given(key));
  return data;
}

} // namespace ppl::detail
