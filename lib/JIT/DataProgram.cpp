#include "JIT/DataProgram.h"

#include "Tensor/Graph.h"
#include "ppl/Tensor/Reductions.h"

namespace ppl::detail {

Tensor lookUp(const Tensor &leaf, const Data &data) {
  const Node &node = nodeOf(leaf);
  return ir::conform(node.key, data[node.key], {node.dtype, node.shape.peek()});
}

static std::vector<Tensor> evaluateOn(const Data &data, std::span<const Tensor> roots) {
  return evaluate(roots, [&](const Tensor &leaf) { return lookUp(leaf, data); });
}

Tensor DataProgram::data(const std::string &key, const ir::DataType &type) {
  entries_.emplace_back(key, type);
  return ModelVisitor::data(key, ir::requireStatic(type));
}

void DataProgram::output(const std::string &name, const Tensor &value) {
  names_.push_back(name);
  outputs_.push_back(value);
}

bool DataProgram::fits(const Data &data) const {
  std::vector<Tensor> values;
  for (const auto &[key, type] : entries_)
    values.push_back(data[key]);
  try {
    for (size_t i = 0; i < entries_.size(); ++i)
      ir::conform(entries_[i].first, values[i], entries_[i].second);
    // Together, since those of a rewrite of the data share most of their work.
    std::vector<Tensor> assumed;
    for (const ir::Assumption &assumption : assumptions_)
      assumed.push_back(assumption.value);
    assumed = evaluateOn(data, assumed);
    for (size_t i = 0; i < assumed.size(); ++i)
      assumptions_[i].enforce(assumed[i]);
  } catch (const Error &) {
    return false;
  }
  return true;
}

Data DataProgram::run(const Data &data) const {
  // Checks come first and by themselves, since the outputs may index with what they reject.
  std::vector<Tensor> conditions;
  for (const ir::Check &check : checks_)
    conditions.push_back(check.holds);
  conditions = evaluateOn(data, conditions);
  for (size_t i = 0; i < checks_.size(); ++i) {
    if (all(conditions[i]).item<bool>())
      continue;
    ir::Check failed = checks_[i];
    failed.holds = conditions[i];
    failed.value = evaluateOn(data, {&failed.value, 1})[0];
    failed.enforce();
  }

  std::vector<Tensor> values = evaluateOn(data, outputs_);
  Data results;
  for (size_t i = 0; i < names_.size(); ++i)
    results.set(names_[i], values[i]);
  return results;
}

} // namespace ppl::detail
