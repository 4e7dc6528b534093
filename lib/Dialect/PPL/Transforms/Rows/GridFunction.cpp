#include "Dialect/PPL/Transforms/Rows/GridFunction.h"

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Work.h"
#include "Tensor/Graph/AxisFlow.h"
#include "Tensor/Graph/Batching.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

bool hasBoth(const Tensor &x, GridAxes axes) {
  return !isStaticOne(x.size(axes.rows)) && !isStaticOne(x.size(axes.columns));
}

/// The same tensor, from operands that all have the axes of a grid, if only at size 1.
Tensor withAlignedOperands(const Tensor &x) {
  std::vector<Tensor> operands = rawNode(x)->operands;
  if (is(x, Op::Matmul))
    return sum(unsqueeze(operands[0], -1) * unsqueeze(operands[1], -3), -2);
  for (size_t i = 0; i < operands.size(); ++i)
    if (isA(x, OpKind::Elementwise) || (is(x, Op::Broadcast) && i == 0))
      operands[i] = operands[i].rank() > 0 ? withRank(operands[i], x.rank()) : operands[i];
  return withOperands(x, std::move(operands));
}

} // namespace

std::optional<GridFunction> GridFunction::of(std::vector<Tensor> results, GridAxes axes) {
  GridFunction function;
  function.axes_ = axes;
  for (const Tensor &result : results)
    if (!function.add(result))
      return std::nullopt;
  return function;
}

bool GridFunction::add(const Tensor &result) {
  struct Visit {
    Tensor asked;
    GridAxes axes;
    Tensor aligned = {};
  };
  for (std::vector<Visit> open{{result, axes_}}; !open.empty();) {
    const size_t top = open.size() - 1;
    const Tensor asked = open[top].asked;
    const GridAxes axes = open[top].axes;
    LocationScope scope(rawNode(asked)->location);
    const bool isInput = !dependsOnLatent(asked) || !hasBoth(asked, axes);
    if (!open[top].aligned.defined())
      open[top].aligned = isInput ? asked : withAlignedOperands(asked);
    Step step{open[top].aligned, axes};
    const Node &node = *rawNode(step.tensor);
    if (!isInput && (!node.op->axis || node.op == Op::ScatterAdd || node.body))
      return false;

    bool isFollowed = isInput;
    for (size_t i = 0; !isInput && i < node.operands.size(); ++i) {
      const std::optional<int64_t> rows = axisBefore(node, i, axes.rows),
                                   columns = axisBefore(node, i, axes.columns);
      step.operands.emplace_back();
      if (!rows || !columns) {
        // Such an operand must be the same in all cells, as the table of a gather may be.
        if ((rows || columns) && !isStaticOne(node.operands[i].size(rows ? *rows : *columns)))
          return false;
        continue;
      }
      isFollowed = true;
      const GridAxes own{*rows, *columns};
      if (node.op->kind == OpKind::Kernel && !hasBoth(node.operands[i], own))
        return false;
      if (auto found = found_.find({rawNode(node.operands[i]), own}); found != found_.end())
        step.operands.back() = found->second.second;
      else
        open.push_back({node.operands[i], own});
    }
    if (!isFollowed && node.op != Op::Broadcast)
      return false;
    if (open.size() > top + 1)
      continue;
    if (found_.try_emplace({rawNode(asked), axes}, asked, steps_.size()).second)
      steps_.push_back(std::move(step));
    open.pop_back();
  }
  results_.push_back(found_.at({rawNode(result), axes_}).second);
  return true;
}

double GridFunction::work(const std::unordered_set<const Node *> &without) const {
  double total = 0;
  for (const auto &[place, entry] : found_) {
    const Step &step = steps_[entry.second];
    if (without.contains(place.first) || !hasBoth(step.tensor, step.axes))
      continue;
    total += step.operands.empty() ? static_cast<double>(peekCount(step.tensor.shape()))
                                   : workOf(step.tensor);
  }
  return total;
}

int64_t GridFunction::gatheredByCell() const {
  std::map<std::pair<const Node *, bool>, int64_t> counts;
  for (const auto &[x, axes, operands] : steps_) {
    const int64_t rows = x.size(axes.rows).peek(), length = rows * x.size(axes.columns).peek();
    if (operands.empty() && dependsOnLatent(x) && length > 1)
      counts[{rawNode(is(x, Op::Reshape) ? operand(x) : x), rows > 1}] =
          peekCount(x.shape()) / length;
  }
  int64_t total = 0;
  for (const auto &[input, count] : counts)
    total += count;
  return total;
}

std::vector<Tensor> GridFunction::onCells(int64_t rows, int64_t columns, const Picker &pick) const {
  std::vector<Tensor> values;
  for (const auto &[x, axes, sources] : steps_) {
    const Node &node = *rawNode(x);
    LocationScope scope(node.location);
    if (sources.empty()) {
      const bool varies = !isStaticOne(x.size(axes.rows)) || !isStaticOne(x.size(axes.columns));
      values.push_back(varies ? pick(x, axes) : x);
      continue;
    }
    std::vector<Tensor> operands = node.operands;
    for (size_t i = 0; i < operands.size(); ++i)
      if (sources[i])
        operands[i] = values[*sources[i]];
    values.push_back(applyRearranged(node, std::move(operands),
                                     x.shape().with(axes.rows, rows).with(axes.columns, columns),
                                     [](int64_t axis) { return Integers{axis}; }));
  }
  std::vector<Tensor> results;
  for (size_t step : results_)
    results.push_back(values[step]);
  return results;
}

} // namespace ppl::ir
