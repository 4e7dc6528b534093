#include "Algorithms/Prediction/NewRows.h"

#include "Data/DataEntries.h"
#include "Tensor/Graph/Walks.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>
#include <cmath>

namespace ppl::detail {

namespace {

/// Whether a size follows the first axis of some entry.
bool hasRowsOfData(const Shape &shape) {
  const std::vector<Tensor> sizes(shape.begin(), shape.end());
  return std::ranges::any_of(topologicalOrder(sizes), [](const Tensor &size) {
    return rawNode(size)->op == Op::DataSize && rawNode(size)->attributes[0] == 0;
  });
}

/// The fit's value of a statistic, in the form of a node, or an undefined tensor. A signature does
/// not show axes of size 1.
Tensor fittedValue(const Data &statistics, const std::string &signature, const Node &node) {
  if (!statistics.contains(signature) ||
      peekCount(statistics.given(signature).shape()) != peekCount(node.shape))
    return {};
  return cast(reshape(statistics.given(signature), Shape(node.shape.peek())), node.dtype);
}

class StatisticsRewriter : public GraphRewriter {
public:
  explicit StatisticsRewriter(const Data &fitted) : fitted_(fitted) {}

private:
  bool stopsAt(const Node &node) const override { return !(node.dependence & OnData); }

  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override {
    const Node &node = *rawNode(tensor);
    if (node.dependence == OnData)
      if (Tensor value = fittedValue(fitted_, names_.signature(tensor), node); value.defined())
        return value;
    bool changed = false;
    for (size_t i = 0; i < operands.size(); ++i) {
      // A size such as max(group) + 1 is that of the data at hand.
      if (operandRole(node, i) == OperandRole::Size)
        operands[i] = node.operands[i];
      changed |= rawNode(operands[i]) != rawNode(node.operands[i]);
    }
    return changed ? reapply(node, std::move(operands)) : tensor;
  }

  const Data &fitted_;
  Statistics names_{{}};
};

} // namespace

NewRows::NewRows(Data data, FitRecord record)
    : data_(std::move(data)), record_(std::move(record)), captured_(hasRowsOfData) {}

std::optional<int64_t> NewRows::followSize(int64_t fitted) const {
  std::optional<int64_t> size;
  for (const FitFacts::Entry &entry : fit().entries) {
    const auto axis = std::ranges::find(entry.shape, fitted);
    if (axis == entry.shape.end() || !data_.contains(entry.key))
      continue;
    const std::vector<int64_t> now = rawNode(data_[entry.key])->shape.peek();
    // Another axis may have had the same size by chance, so one that has changed speaks first.
    if (now.size() == entry.shape.size() && size.value_or(fitted) == fitted)
      size = now[axis - entry.shape.begin()];
  }
  return size;
}

std::optional<int64_t> NewRows::rowCount() const {
  std::optional<int64_t> count;
  for (const std::string &key : data_.keys())
    if (const Shape &shape = rawNode(data_[key])->shape; !shape.empty())
      count = std::max(count.value_or(0), shape[0].peek());
  return count;
}

Tensor NewRows::standIn(const std::string &key, std::optional<DType> dtype,
                        const std::optional<std::vector<int64_t>> &sizes) {
  const Recording::Pause pause;
  const FitFacts::Entry *fitted = fit().find(key);
  if (data_.contains(key) || (fitted && !fitted->isObserved))
    return {};
  const std::optional<int64_t> rows = rowCount();
  std::vector<int64_t> shape = sizes.value_or(std::vector<int64_t>(rows ? 1 : 0, Size::unknown));
  if (fitted) {
    shape = fitted->shape;
    for (int64_t axis = 0; axis < std::ssize(shape); ++axis)
      if (axis == fitted->groupAxis && data_.contains(fitted->groups))
        shape[axis] = std::ssize(data_.labels(fitted->groups));
      else
        shape[axis] = followSize(shape[axis])
                          .value_or(shape.size() == 1 ? rows.value_or(shape[axis]) : shape[axis]);
  }
  if (!rows && std::ranges::count(shape, Size::unknown) > 0)
    return {};
  std::ranges::replace(shape, Size::unknown, rows.value_or(0));
  if (std::ranges::count(absent_, key) == 0)
    absent_.push_back(key);
  // To observe() NaN is a gap. A program may declare one entry as both reals and integers.
  const DType type = dtype ? std::min(*dtype, DType::Int) : fitted ? fitted->dtype : DType::Real;
  return type == DType::Real ? NAN * ones(Shape(shape)) : cast(zeros(Shape(shape)), type);
}

Tensor NewRows::kept(const Tensor &captured) {
  const Node &node = *rawNode(captured);
  const std::string signature = captured_.signature(captured);
  if (captured_.isStatistic(captured, /*picks=*/true) || node.op == Op::Recipe) {
    const Tensor fitted = fittedValue(fit().statistics, signature, node);
    return fitted.defined() ? fitted : valueOf(captured);
  }
  // An entry that the new data lacks stays as it is, unless it had an element for each row.
  if ((node.op != Op::Data && node.op != Op::DataSize) || data_.empty() || data_.contains(node.key))
    return {};
  const FitFacts::Entry *fitted = fit().find(node.key);
  auto isShown = [&](int64_t size) { return followSize(size).has_value(); };
  const bool stays = (node.op == Op::Data && node.shape.empty()) ||
                     (fitted && fitted->isObserved && std::ranges::none_of(fitted->shape, isShown));
  return stays ? valueOf(captured) : Tensor();
}

bool NewRows::wasFitted(const std::string &key, const Tensor &tensor) {
  const Recording::Pause pause;
  const FitFacts::Entry *entry = fit().find(key);
  if (!entry || data_.empty() || !rawNode(tensor)->hasValue())
    return false;
  const auto [known, isNew] = fitted_.try_emplace(rawNode(tensor), tensor, false);
  if (isNew)
    known->second.second = digestOf(tensor) == entry->digest;
  return known->second.second;
}

std::set<std::string> NewRows::absentIn(const Tensor &tensor) {
  const Tensor &root = resolved(tensor);
  if (absent_.empty() || !(rawNode(root)->dependence & OnData))
    return {};
  auto isSettled = [&](const Node &node) {
    return !(node.dependence & OnData) || absentIn_.contains(&node);
  };
  for (const Tensor &next : topologicalOrder({&root, 1}, isSettled)) {
    const Node &node = *rawNode(next);
    std::set<std::string> keys;
    if (node.op == Op::Data && std::ranges::count(absent_, node.key) > 0)
      keys.insert(node.key);
    for (const Tensor &operand : node.operands)
      if (const auto found = absentIn_.find(rawNode(operand)); found != absentIn_.end())
        keys.insert(found->second.second.begin(), found->second.second.end());
    absentIn_.try_emplace(&node, next, std::move(keys));
  }
  return absentIn_.at(rawNode(root)).second;
}

Error NewRows::missing(const std::string &key) const {
  return DataEntries::of(data_).missing(key, {});
}

Data NewRows::withFittedStatistics(const Data &results, std::vector<Tensor> &conditions) const {
  if (fit().statistics.empty())
    return results;
  StatisticsRewriter rewrite(fit().statistics);
  Data rewritten;
  for (const std::string &name : results.keys())
    rewritten.set(name, rewrite(resolved(results.given(name))));
  for (Tensor &condition : conditions)
    condition = rewrite(condition);
  return rewritten;
}

} // namespace ppl::detail
