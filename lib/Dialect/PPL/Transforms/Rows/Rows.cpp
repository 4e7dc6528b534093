#include "Dialect/PPL/Transforms/Rows/Rows.h"

#include "ppl/Tensor/Operations.h"

namespace ppl::ir {

using namespace ppl::detail;

Tensor countOf(const RowGroups &groups) { return max(groups.group) + 1; }

Tensor sumBy(const Tensor &index, int64_t count, const Tensor &x) {
  const Tensor rows = x.rank() == 0 ? expand(x, index.shape()) : x;
  std::vector<Tensor> operands{
      rows, reshape(index, index.shape() + Shape(std::vector<int64_t>(rows.rank() - 1, 1)))};
  std::ranges::copy(rows.shape().with(0, count), std::back_inserter(operands));
  return apply(Op::ScatterAdd, std::move(operands), {0});
}

Tensor firstRows(const RowGroups &groups, int64_t count) {
  return sumBy(groups.group, count, where(groups.ordinal == 0, arange(groups.group.size(0)), 0));
}

Tensor positionsOf(const Tensor &mask, int64_t count) {
  const Tensor flags = cast(mask, DType::Int);
  return sumBy(where(mask, cumsum(flags, 0) - 1, 0), count, arange(mask.size(0)) * flags);
}

Rows::Rows(const RowFunction &function, int64_t count, std::vector<Tensor> weights)
    : count(count), weights(std::move(weights)) {
  for (const RowFunction::Column &column : function.columns())
    columns.push_back(column.values);
}

bool Rows::keep(const Tensor &mask, Evidence &evidence) {
  const int64_t kept = evidence.assume(sum(mask));
  if (kept == 0 || kept == count)
    return kept > 0;
  const Tensor rows = positionsOf(mask, kept);
  for (std::vector<Tensor> *list : {&columns, &weights})
    for (Tensor &x : *list)
      x = x.defined() ? x[rows] : x;
  count = kept;
  return true;
}

void Rows::merge(const RowGroups &groups, Evidence &evidence) {
  count = evidence.assume(countOf(groups));
  const Tensor rows = firstRows(groups, count);
  for (Tensor &column : columns)
    column = column[rows];
  for (Tensor &weight : weights)
    weight = sumBy(groups.group, count, weight.defined() ? weight : 1.0);
}

RowGroups Rows::groupedBy(RowFunction::Columns chosen) const {
  std::vector<Tensor> keys;
  for (size_t i = 0; i < columns.size(); ++i)
    if (chosen >> i & 1)
      keys.push_back(columns[i]);
  return groupRows(std::move(keys));
}

Tensor Rows::asIndex(size_t column) const {
  return cast(reshape(columns[column], {count}), DType::Int);
}

} // namespace ppl::ir
