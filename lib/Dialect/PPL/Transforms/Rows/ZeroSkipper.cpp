#include "Dialect/PPL/Transforms/Rows/ZeroSkipper.h"

#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Rows/Rows.h"
#include "Dialect/PPL/Transforms/Work.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

/// A matrix is packed only if it has this many columns for each nonzero of its fullest row.
static constexpr int64_t leastSparsity = 3;
/// Unless a gather in every row pays, each pattern of nonzeros must average this many rows.
static constexpr int64_t fewestRowsOfPattern = 16;

std::optional<ZeroSkipper::Packed> ZeroSkipper::pack(const Tensor &matrix, int64_t rowAxis,
                                                     int64_t axis) {
  const int64_t columns = matrix.size(axis).peek();
  auto fullest = [&](const Tensor &x) { return max(sum(cast(x != 0, DType::Int), axis)); };
  // Test the first row alone first, which rejects most dense matrices cheaply.
  if (evidence_.look(fullest(slice(matrix, rowAxis, 0, 1))) * leastSparsity > columns)
    return std::nullopt;
  const Tensor widest = fullest(matrix);
  const int64_t width = std::max<int64_t>(evidence_.look(widest), 1);
  if (width * leastSparsity > columns)
    return std::nullopt;

  const Tensor isNonzero = cast(matrix != 0, DType::Int);
  const Tensor place = (cumsum(isNonzero, axis) - 1) * isNonzero;
  auto packed = [&](const Tensor &x) {
    std::vector<Tensor> operands{x, place};
    std::ranges::copy(matrix.shape().with(axis, width), std::back_inserter(operands));
    return apply(Op::ScatterAdd, std::move(operands), {axis});
  };
  const Shape along = Shape(Integers(matrix.rank(), 1)).with(axis, columns);
  const Packed result{packed(matrix), packed(reshape(arange(columns), along) * isNonzero)};
  if (static_cast<double>(width) * workOf(Op::Gather) > static_cast<double>(columns) &&
      evidence_.look(countOf(groupRows({transpose(result.positions, 0, rowAxis)}))) *
              fewestRowsOfPattern >
          rows_)
    return std::nullopt;
  evidence_.assume(widest <= width);
  steps_.push_back(fmt::format("{} columns packed into {}", columns, width));
  return result;
}

Tensor ZeroSkipper::rewrite(const Node &node, const std::vector<Tensor> &operands) {
  const Tensor &terms = operands[0];
  for (size_t i = 0;
       node.op == Op::Sum && node.attributes.size() == 1 && is(terms, Op::Mul) && i < 2; ++i) {
    const Tensor &matrix = operand(terms, i), &factor = operand(terms, 1 - i);
    const int64_t axis = node.attributes[0];
    if (dependsOnLatent(matrix) || matrix.rank() != terms.rank() || matrix.dtype() != DType::Real)
      continue;
    const std::optional<int64_t> rowAxis = onlyAxis(matrix.shape().with(axis, 1).peek());
    const Integers sizes = padded(sizesOf(factor), terms.rank());
    if (!rowAxis || matrix.size(*rowAxis).peek() != rows_ || sizes[*rowAxis] != 1 ||
        sizes[axis] != matrix.size(axis).peek())
      continue;
    auto [entry, isNew] = packed_.try_emplace({rawNode(matrix), axis});
    if (isNew)
      entry->second = pack(matrix, *rowAxis, axis);
    if (const std::optional<Packed> &packed = entry->second)
      return sum(packed->nonzeros * gather(reshape(factor, Shape(sizes)), axis, packed->positions),
                 axis);
  }
  return {};
}

} // namespace ppl::ir
