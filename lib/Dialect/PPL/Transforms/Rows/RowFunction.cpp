#include "Dialect/PPL/Transforms/Rows/RowFunction.h"

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Work.h"
#include "Tensor/Failure.h"
#include "Tensor/Graph/AxisFlow.h"
#include "Tensor/Graph/Batching.h"
#include "ppl/Tensor/Operations.h"

#include <bit>

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

/// For each operand, its axis of rows if it has one.
using OperandAxes = std::vector<std::optional<int64_t>>;

Shape without(const Tensor &x, int64_t axis) {
  Integers sizes = sizesOf(x);
  sizes.erase(sizes.begin() + axis);
  return Shape(sizes);
}

/// Traces x's axis of rows back to its operands, where size 1 broadcasts. Nothing if x mixes rows.
std::optional<OperandAxes> followRows(const Tensor &x, int64_t axis) {
  const Node &node = *rawNode(x);
  // The indices of a scatter would go unchecked, a body has its own shapes, and a user's function
  // must see no row of padding.
  if (!node.op->axis || node.op == Op::ScatterAdd || node.body)
    return std::nullopt;
  OperandAxes axes;
  for (size_t i = 0; i < node.operands.size(); ++i)
    axes.push_back(axisBefore(node, i, axis));
  // The axis of rows can be removed from a kernel only if all its operands have that axis.
  const auto count = std::ranges::count_if(axes, &std::optional<int64_t>::has_value);
  const bool keepsRowsApart = node.op->kind == OpKind::Kernel ? count == std::ssize(axes)
                                                              : count > 0 || is(x, Op::Broadcast);
  return keepsRowsApart ? std::optional(axes) : std::nullopt;
}

bool hasRows(const Tensor &x, std::optional<int64_t> axis) {
  return axis && x.size(*axis).peek() > 1;
}

/// Replaces each select on a known condition by the branch that it takes.
class BranchTaker : public GraphRewriter {
public:
  std::unordered_map<const Node *, bool> flags;

private:
  bool stopsAt(const Node &node) const override { return !(node.dependence & OnStep); }
  Tensor rebuild(const Tensor &tensor, std::vector<Tensor> operands) override {
    if (operands.empty())
      return tensor;
    const auto flag =
        is(tensor, Op::Where) ? flags.find(rawNode(sourceOf(operands[0]))) : flags.end();
    if (flag != flags.end())
      return expand(operands[flag->second ? 1 : 2], tensor.shape());
    return withOperands(tensor, std::move(operands));
  }
};

} // namespace

std::optional<RowFunction> RowFunction::of(std::span<const Tensor> vectors) {
  RowFunction function;
  for (const Tensor &vector : vectors)
    if (!function.results_.emplace_back(function.find(vector)).defined() ||
        function.columns_.size() > 64)
      return std::nullopt;
  function.findCosts();
  return function;
}

/// All that varies by row, operands first.
std::vector<Tensor> RowFunction::graph() const {
  return topologicalOrder(results_, [](const Node &node) { return !(node.dependence & OnStep); });
}

void RowFunction::findCosts() {
  std::unordered_map<const Node *, Columns> bits;
  for (size_t i = 0; i < columns_.size(); ++i)
    bits[rawNode(columns_[i].placeholder)] = Columns{1} << i;
  costs_.clear();
  for (const Tensor &x : graph()) {
    const auto bit = bits.find(rawNode(x));
    Columns columns = bit == bits.end() ? 0 : bit->second;
    for (const Tensor &used : rawNode(x)->operands)
      columns |= columnsOf(used);
    costs_[rawNode(x)] = {columns,
                          bit == bits.end() ? workOf(x) : static_cast<double>(x.numel().peek())};
  }
}

std::set<size_t> RowFunction::conditionColumns() const {
  std::set<size_t> positions;
  for (const Tensor &x : graph())
    if (is(x, Op::Where) && dependsOnLatent(x))
      if (const Tensor &source = sourceOf(operand(x));
          is(source, Op::Placeholder) && source.dtype() == DType::Bool &&
          source.numel().peek() == 1 && columnsOf(source) != 0)
        positions.insert(std::countr_zero(columnsOf(source)));
  return positions;
}

RowFunction RowFunction::given(const std::map<size_t, bool> &conditions) const {
  BranchTaker take;
  for (auto [column, flag] : conditions)
    take.flags[rawNode(columns_[column].placeholder)] = flag;
  RowFunction function = *this;
  for (Tensor &result : function.results_)
    result = take(result);
  function.findCosts();
  return function;
}

/// The value of `vector` in one row, or an undefined tensor if it is not a function of one row.
Tensor RowFunction::find(const Tensor &vector) {
  for (std::vector<std::pair<Tensor, int64_t>> open{{vector, 0}}; !open.empty();) {
    const auto [x, axis] = open.back();
    const size_t depth = open.size();
    // Look through views of data too, so that all views of one array share a column.
    const bool opens =
        dependsOnLatent(x) || is(x, Op::Broadcast) || is(x, Op::Reshape) || is(x, Op::Transpose);
    const std::optional<OperandAxes> axes = opens ? followRows(x, axis) : std::nullopt;
    if (!axes && dependsOnLatent(x))
      return {};
    for (size_t i = 0; axes && i < axes->size(); ++i)
      if (hasRows(operand(x, i), (*axes)[i]) &&
          !done_.contains({rawNode(operand(x, i)), *(*axes)[i]}))
        open.emplace_back(operand(x, i), *(*axes)[i]);
    if (open.size() > depth)
      continue;
    LocationScope scope(rawNode(x)->location);
    if (!done_.contains({rawNode(x), axis}))
      done_[{rawNode(x), axis}] = axes ? rebuild(x, axis, *axes) : addColumn(x, axis);
    open.pop_back();
  }
  return done_.at({rawNode(vector), 0});
}

Tensor RowFunction::addColumn(const Tensor &x, int64_t axis) {
  Integers order(x.rank());
  std::iota(order.begin(), order.end(), 0);
  std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
  columns_.push_back(
      {makePlaceholder(x.dtype(), without(x, axis), OnStep), axis == 0 ? x : permute(x, order)});
  return columns_.back().placeholder;
}

Tensor RowFunction::rebuild(const Tensor &x, int64_t axis, const OperandAxes &axes) {
  const Node &node = *rawNode(x);
  std::vector<Tensor> operands = node.operands;
  for (size_t i = 0; i < operands.size(); ++i)
    if (axes[i])
      operands[i] = hasRows(operands[i], axes[i])
                        ? done_.at({rawNode(operands[i]), *axes[i]})
                        : reshape(operands[i], without(operands[i], *axes[i]));
  const Shape shape = without(x, axis);
  if (node.op == Op::Gather)
    noteIndex(x, operands[1]);
  if (node.op == Op::Gather && node.attributes[0] == axis)
    return reshape(apply(node.op, {operands[0], unsqueeze(operands[1], axis)}, {axis}), shape);
  const int64_t lost = axes[0].value_or(axis);
  return applyRearranged(node, std::move(operands), shape, [&](int64_t own) {
    return own == lost ? Integers() : Integers{own - (own > lost)};
  });
}

void RowFunction::noteIndex(const Tensor &gather, const Tensor &indexOfRow) {
  const Tensor &index = operand(gather, 1);
  if (dependsOnLatent(index))
    return;
  const int64_t size = operand(gather).size(rawNode(gather)->attributes[0]).peek();
  indicesAreValid_ = indicesAreValid_ && all(isValidIndex(index, size));
  Tensor source = indexOfRow;
  while (is(source, Op::Reshape))
    source = Tensor(operand(source));
  for (Column &column : columns_)
    if (same(column.placeholder, source) && source.numel().peek() == 1)
      column.tableSize = column.tableSize == 0 || column.tableSize == size ? size : -1;
}

RowFunction::Columns RowFunction::columnsOf(const Tensor &x) const {
  auto found = costs_.find(rawNode(x));
  return found == costs_.end() ? 0 : found->second.first;
}

RowFunction::Columns RowFunction::indexColumns() const {
  Columns indices = 0;
  for (size_t i = 0; i < columns_.size(); ++i)
    indices |= Columns{columns_[i].tableSize != 0} << i;
  return indices;
}

double RowFunction::work(Columns columns) const {
  double total = 0;
  for (const auto &[node, cost] : costs_)
    total += (cost.first & ~columns) == 0 ? cost.second : 0;
  return total;
}

std::vector<Tensor> RowFunction::batched(std::span<const Tensor> tensors, const Shape &batch,
                                         const std::vector<Tensor> &columns) const {
  Batcher batcher(batch);
  for (size_t i = 0; i < columns.size(); ++i)
    if (columns[i].defined())
      batcher.replace(columns_[i].placeholder, columns[i]);
  std::vector<Tensor> results;
  for (const Tensor &x : tensors)
    results.push_back(batcher(x));
  return results;
}

} // namespace ppl::ir
