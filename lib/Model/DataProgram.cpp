#include "Model/DataProgram.h"

#include "Tensor/Graph/Walks.h"
#include "ppl/Tensor/Reductions.h"

namespace ppl::detail {

Tensor lookUp(const Tensor &leaf, const Data &data) {
  const Node &node = nodeOf(leaf);
  const Tensor entry = data[node.key];
  if (node.op != Op::DataSize)
    return ir::conform(node.key, entry, {node.dtype, node.shape.peek()});
  const std::vector<int64_t> anySizes(node.attributes[1], Size::unknown);
  return ir::conform(node.key, entry, {entry.dtype(), anySizes}).size(node.attributes[0]).peek();
}

std::vector<Tensor> evaluateOn(const Data &data, std::span<const Tensor> roots) {
  return evaluate(roots, [&](const Tensor &leaf) { return lookUp(leaf, data); });
}

bool DataProgram::fits(const Data &data) const {
  for (const auto &[key, type] : entries)
    static_cast<void>(data[key]);
  try {
    requireFit(data);
  } catch (const Error &) {
    return false;
  }
  return true;
}

void DataProgram::requireFit(const Data &data) const {
  for (const auto &[key, type] : entries)
    ir::conform(key, data[key], type);
  // Together, since those of a rewrite of the data share most of their work.
  std::vector<Tensor> assumed;
  for (const ir::Assumption &assumption : assumptions)
    assumed.push_back(assumption.value);
  assumed = evaluateOn(data, assumed);
  for (size_t i = 0; i < assumed.size(); ++i)
    assumptions[i].enforce(assumed[i]);
}

Data DataProgram::run(const Data &data) const {
  // Checks come first and by themselves, since the outputs may index with what they reject.
  std::vector<Tensor> conditions;
  for (const ir::Check &check : checks)
    conditions.push_back(check.holds);
  conditions = evaluateOn(data, conditions);
  for (size_t i = 0; i < checks.size(); ++i) {
    if (all(conditions[i]).item<bool>())
      continue;
    ir::Check failed = checks[i];
    failed.holds = conditions[i];
    failed.value = evaluateOn(data, {&failed.value, 1})[0];
    failed.enforce();
  }

  std::vector<Tensor> values;
  for (const auto &[name, value] : outputs)
    values.push_back(value);
  values = evaluateOn(data, values);
  Data results;
  for (size_t i = 0; i < outputs.size(); ++i)
    results.set(outputs[i].first, values[i]);
  return results;
}

} // namespace ppl::detail
