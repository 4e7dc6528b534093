#include "Dialect/PPL/Transforms/Rolling/Generalizer.h"

#include "Dialect/PPL/Transforms/Rolling/Carries.h"
#include "Tensor/Graph/Interner.h"
#include "ppl/Tensor/Operations.h"

#include <algorithm>

namespace ppl::ir {

using namespace ppl::detail;

namespace {

/// Bounds the recursion. A step that is deeper than this stays written out.
constexpr int deepestStep = 400;
constexpr size_t fewParts = 16;

bool haveOneType(const Column &column) {
  return std::ranges::all_of(column, [&](const Tensor &x) {
    return x.dtype() == column[0].dtype() && identical(x.shape(), column[0].shape());
  });
}

bool isShared(const Column &column) {
  return std::ranges::all_of(column, [&](const Tensor &x) {
    const Node &node = *rawNode(x), &first = *rawNode(column[0]);
    return &node == &first || (node.op == Op::Constant && isSameOperation(node, first));
  });
}

/// Adds the start of the slice that would follow the last, if that fits. It then stays a plain
/// walk.
void continueStarts(Column &starts, const Node &last) {
  const std::optional<double> start = literalOf(starts.back());
  const int64_t axis = last.attributes[0];
  const Size size = last.operands[0].size(axis), length = last.shape[axis];
  if (start && !size.isSymbolic() && !length.isSymbolic() &&
      static_cast<int64_t>(*start) + length.peek() < size.peek())
    starts.emplace_back(static_cast<int64_t>(*start) + 1);
}

} // namespace

Generalizer::Generalizer(size_t steps, std::function<bool(const Tensor &)> isOutside, Tables tables)
    : steps_(steps), isOutside_(std::move(isOutside)), tables_(tables),
      loop_{steps, makeStepIndex(), {}} {}

size_t Generalizer::declare(Column column) {
  byFirst_.emplace(rawNode(column[0]), entries_.size());
  entries_.push_back({std::move(column), {}});
  return entries_.size() - 1;
}

bool Generalizer::prepare(const std::vector<Column> &roots) {
  const std::vector<Column> carried = chooseCarried(roots);
  for (const Column &column : carried)
    if (haveOneType(column) && !find(column, 0))
      entries_[declare(column)].isAwaited = true;
  return !carried.empty();
}

std::optional<size_t> Generalizer::find(const Column &column, size_t lag) const {
  auto [begin, end] = byFirst_.equal_range(rawNode(column[lag]));
  const std::span wanted = std::span(column).subspan(lag);
  for (auto candidate = begin; candidate != end; ++candidate)
    if (const std::span known = entries_[candidate->second].column;
        known.size() >= wanted.size() &&
        std::ranges::equal(wanted, known.first(wanted.size()), {}, rawNode, rawNode))
      return candidate->second;
  return std::nullopt;
}

size_t Generalizer::entryFor(const Column &column) {
  if (std::optional<size_t> known = find(column, 0))
    return *known;
  if (!haveOneType(column))
    throw Mismatch();
  auto isConstant = [](const Tensor &x) { return rawNode(x)->op == Op::Constant; };
  if (isShared(column) || std::ranges::all_of(column, isConstant)) {
    if (!isOutside_(column[0]))
      throw Mismatch();
    entries_.push_back({{}, isShared(column) ? column[0] : constants(column)});
    return entries_.size() - 1;
  }

  // A tuple is no tensor, so it can be neither carried nor stacked.
  const bool isTuple = !rawNode(column[0])->results.empty();
  for (size_t lag = 1; !isTuple && lag <= std::min(longestLag, column.size() / 2); ++lag) {
    std::optional<size_t> source = find(column, lag);
    if (!source || !isOutside_(column[0]))
      continue;
    Column next(column.begin() + 1, column.end());
    if (const Column &later = entries_[*source].column; column.size() - lag < later.size())
      next.push_back(later[column.size() - lag]);
    size_t nextEntry = lag == 1 ? *source : entryFor(next);
    size_t entry = declare(column);
    entries_[entry].isCarry = true;
    entries_[entry].inStep = makeStepValue(column[0].dtype(), column[0].shape());
    loop_.carries.push_back({entries_[entry].inStep, column[0], {}});
    nexts_.push_back(nextEntry);
    return entry;
  }

  size_t entry = declare(column);
  entries_[entry].isAwaited = true;
  return entry;
}

Tensor Generalizer::bodyOf(size_t entry, int depth) {
  Entry &own = entries_[entry];
  if (!std::exchange(own.isAwaited, false))
    return own.inStep;
  Tensor inStep = depth < deepestStep ? primitives(own.column, depth) : Tensor();
  if (!inStep.defined() && !rawNode(own.column[0])->results.empty())
    throw Mismatch();
  return own.inStep = inStep.defined() ? inStep : table(own.column);
}

Tensor Generalizer::indexInto(const Column &column) const {
  return column.size() == steps_ ? index() : minimum(index(), column.size() - 1);
}

Tensor Generalizer::constants(const Column &column) const {
  if (column[0].dtype() == DType::Int && column[0].rank() == 0) {
    auto at = [&](size_t step) {
      return static_cast<uint64_t>(rawNode(column[step])->integers()[0]);
    };
    size_t step = 1;
    while (step < column.size() && at(step) == at(0) + step)
      ++step;
    if (step == column.size())
      return at(0) == 0 ? indexInto(column) : indexInto(column) + column[0];
  }
  return makeConstant(column[0].dtype(), Shape{column.size()} + column[0].shape(),
                      [&](Element *out) {
                        for (const Tensor &x : column)
                          out = std::copy_n(rawNode(x)->elements, rawNode(x)->count, out);
                      })[indexInto(column)];
}

Tensor Generalizer::primitives(const Column &column, int depth) {
  const Node &first = *rawNode(column[0]);
  auto isAlike = [&](const Tensor &x) {
    const Node &node = *rawNode(x);
    return isSameOperation(node, first) &&
           (node.op != Op::Result ||
            isSameOperation(*rawNode(node.operands[0]), *rawNode(first.operands[0])));
  };
  if (first.operands.empty() || !std::ranges::all_of(column, isAlike))
    return {};
  std::vector<Column> columns(first.operands.size());
  bool slides = false;
  for (size_t i = 0; i < columns.size(); ++i) {
    for (const Tensor &x : column)
      columns[i].push_back(rawNode(x)->operands[i]);
    bool movesSize = operandRole(first, i) == OperandRole::Size && !isShared(columns[i]);
    if (!haveOneType(columns[i]) || (movesSize && (first.op != Op::Slice || i != 1)))
      return {};
    slides |= movesSize;
  }
  if (slides && column.size() < steps_)
    continueStarts(columns[1], *rawNode(column.back()));

  std::vector<Tensor> operands;
  // A definition is still to come only if a step needs what it has not made yet.
  for (const Column &own : columns)
    if (!operands.emplace_back(bodyOf(entryFor(own), depth + 1)).defined())
      throw Mismatch();
  LocationScope scope(first.location);
  if (!slides)
    return reapply(first, std::move(operands));
  int64_t axis = first.attributes[0];
  Size length = first.operands[2];
  Tensor positions = isStaticOne(length) ? operands[1] : operands[1] + arange(length);
  return gather(
      operands[0], axis,
      reshape(positions, Shape(std::vector<int64_t>(first.shape.rank(), 1)).with(axis, length)));
}

Tensor Generalizer::table(const Column &column) const {
  std::vector<Tensor> parts;
  std::vector<int64_t> positions;
  std::unordered_map<const Node *, int64_t> places;
  for (const Tensor &x : column) {
    auto [place, isNew] = places.try_emplace(rawNode(x), parts.size());
    if (isNew)
      parts.push_back(x);
    positions.push_back(place->second);
  }
  const Tables needed =
      std::ranges::any_of(parts, dependsOnLatent) ? Tables::Latents : Tables::Data;
  if (!std::ranges::all_of(parts, isOutside_) || (parts.size() > fewParts && needed > tables_))
    throw Mismatch();
  const Tensor step = indexInto(column);
  return stack(parts)[parts.size() == column.size() ? step : tensor(positions)[step]];
}

Loop Generalizer::finish() {
  // Each may find further carries.
  for (size_t i = 0; i < nexts_.size(); ++i) {
    const Tensor next = bodyOf(nexts_[i], 0);
    loop_.carries[i].next = next;
  }
  return loop_;
}

} // namespace ppl::ir
