#include "Dialect/PPL/Transforms/Rows/EffectJoiner.h"

#include "Dialect/PPL/Transforms/Rows/Rows.h"
#include "Tensor/Failure.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

constexpr size_t mostSummands = 32;
/// A joint table may have this many entries, or twice as many as the larger table that it joins.
constexpr int64_t smallTable = 64;
constexpr int64_t fewestRowsOfEntry = 8;

/// A group effect: the vector table[index], where `table` and `index` are both vectors.
struct Effect {
  Tensor table;
  Tensor index;
};

std::optional<Effect> effectOf(const Tensor &x, int64_t rows) {
  const Tensor &picked = is(x, Op::Reshape) ? operand(x) : x;
  if (x.rank() != 1 || !is(picked, Op::Gather) || !dependsOnLatent(x))
    return std::nullopt;
  const Tensor &table = operand(picked, 0), &index = operand(picked, 1);
  if (dependsOnLatent(index) || index.numel().peek() != rows ||
      table.numel().peek() != table.size(rawNode(picked)->attributes[0]).peek())
    return std::nullopt;
  return Effect{flatten(table), flatten(index)};
}

std::vector<Tensor> summandsOf(Tensor x) {
  std::vector<Tensor> summands;
  for (; is(x, Op::Add) && x.rank() == 1 && summands.size() < mostSummands; x = Tensor(operand(x)))
    summands.push_back(operand(x, 1));
  summands.push_back(x);
  std::ranges::reverse(summands);
  return summands;
}

} // namespace

Tensor EffectJoiner::rewrite(const Node &node, const std::vector<Tensor> &operands) {
  const std::optional<Effect> last =
      node.op == Op::Add ? effectOf(operands[1], rows_) : std::nullopt;
  if (!last)
    return {};
  std::vector<Tensor> summands = summandsOf(operands[0]);
  for (Tensor &summand : summands) {
    const std::optional<Effect> other = effectOf(summand, rows_);
    if (!other)
      continue;
    const RowGroups pairs = groupRows({other->index, last->index});
    const int64_t a = other->table.size(0).peek(), b = last->table.size(0).peek();
    const int64_t count = evidence_.look(countOf(pairs));
    if (count > std::max(smallTable, 2 * std::max(a, b)) || count * fewestRowsOfEntry > rows_ ||
        !evidence_.assume(all(isValidIndex(other->index, a) && isValidIndex(last->index, b))))
      continue;
    const Tensor rows = firstRows(pairs, evidence_.assume(countOf(pairs)));
    const Tensor table =
        gather(other->table, 0, other->index[rows]) + gather(last->table, 0, last->index[rows]);
    summand = apply(Op::Gather, {table, pairs.group}, {0});
    steps_.push_back(fmt::format("two effects joined in a table of {}", count));
    Tensor total = summands.front();
    for (const Tensor &next : std::span(summands).subspan(1))
      total += next;
    return total;
  }
  return {};
}

} // namespace ppl::ir
