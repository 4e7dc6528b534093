// The rules for gathers of gathers, and for arrays that are assembled from parts. Rule.h tells how
// to read them.

#include "Dialect/PPL/Transforms/CheckedIndex.h"
#include "Dialect/PPL/Transforms/Patterns.h"
#include "Dialect/PPL/Transforms/Simplify/Rule.h"
#include "ppl/Tensor/Operations.h"

#include <set>

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

int64_t axisOf(const Tensor &x) { return rawNode(x)->attributes[0]; }

// Gathers.

/// For each axis of a reshape, the axis of its operand that it shows, or nothing if its size is 1.
/// Empty unless only such axes come and go.
std::vector<std::optional<int64_t>> axesShownBy(const Tensor &view, const Tensor &source) {
  const Integers from = sizesOf(source);
  std::vector<std::optional<int64_t>> axes;
  auto next = from.begin();
  for (int64_t size : sizesOf(view)) {
    axes.emplace_back();
    if (size == 1)
      continue;
    next = std::find_if(next, from.end(), [](int64_t own) { return own != 1; });
    if (next == from.end() || *next != size)
      return {};
    axes.back() = next++ - from.begin();
  }
  return axes;
}

/// gather(gather(table, i), j) => gather(flatten(table), i * columns + j), if j picks fewer
/// elements than the rows have. Bind then checks and joins the indices.
Tensor gatherOnce(const Match &m) {
  const Tensor &rows = is(m.a, Op::Reshape) ? operand(m.a) : m.a;
  if (!is(rows, Op::Gather) || dependsOnLatent(operand(rows, 1)) || dependsOnLatent(m.b))
    return {};
  const Tensor &table = operand(rows), &index = operand(rows, 1);
  if (isOpen(table.shape()) || isOpen(m.a.shape()) || isOpen(m.root.shape()) ||
      peekCount(m.root.shape()) >= peekCount(m.a.shape()))
    return {};
  const std::vector<std::optional<int64_t>> shown = axesShownBy(m.a, rows);
  const int64_t first = axisOf(rows), second = axisOf(m.root);
  if (shown.empty() || !shown[second] || shown[second] == first ||
      !isStaticOne(index.size(*shown[second])))
    return {};

  // The sizes that something which broadcasts to the rows has on the axes of their view.
  auto inView = [&](const Shape &shape) {
    Integers sizes;
    for (const std::optional<int64_t> &axis : shown)
      sizes.push_back(axis ? shape[*axis].peek() : 1);
    return Shape(sizes);
  };
  const int64_t height = table.size(first).peek(), width = m.a.size(second).peek();
  Integers order(table.rank());
  std::iota(order.begin(), order.end(), 0);
  order.erase(order.begin() + first);
  order.insert(std::ranges::find(order, *shown[second]), first);
  const Tensor flat = reshape(permute(table, order),
                              inView(table.shape().with(first, 1)).with(second, height * width));
  const Tensor row = [&] {
    LocationScope scope(rawNode(rows)->location);
    return checkedIndex(reshape(index, inView(index.shape())), height);
  }();
  return apply(Op::Gather, {flat, row * width + checkedIndex(m.b, width)}, {second});
}

bool flipsBack(const Match &m) {
  Constants &constants = m.simplifier.constants();
  return constants.flippedAxis(m.root) &&
         constants.flippedAxis(operand(m.root)) == constants.flippedAxis(m.root);
}

// Assembled arrays.

/// More parts than this are left alone, since each slice would look at all of them.
constexpr size_t mostParts = 32;

struct Part {
  Tensor value;
  int64_t start, end;
};
using Parts = std::vector<Part>;

bool isAssembledOn(const Tensor &x, int64_t axis) {
  if (!is(x, Op::Assemble) || axisOf(x) != axis || rawNode(x)->operands.size() > 2 * mostParts)
    return false;
  for (size_t i = 1; i < rawNode(x)->operands.size(); i += 2)
    if (operand(x, i).size(axis).isSymbolic() || !literalOf(operand(x, i + 1)))
      return false;
  return !x.size(axis).isSymbolic();
}

void appendParts(const Tensor &x, int64_t offset, Parts &parts) {
  for (size_t i = 1; i < rawNode(x)->operands.size(); i += 2) {
    const int64_t start = offset + static_cast<int64_t>(*literalOf(operand(x, i + 1)));
    parts.push_back({operand(x, i), start, start + operand(x, i).size(axisOf(x)).peek()});
  }
}

Parts partsOf(const Tensor &x) {
  Parts parts;
  appendParts(x, 0, parts);
  return parts;
}

/// What the parts have in a range, with positions that count from its start.
Parts clipped(const Parts &parts, int64_t axis, int64_t start, int64_t end) {
  Parts inside;
  for (const Part &part : parts)
    if (const int64_t from = std::max(start, part.start), to = std::min(end, part.end); from < to)
      inside.push_back({apply(Op::Slice, {part.value, from - part.start, to - from}, {axis}),
                        from - start, to - start});
  return inside;
}

bool areDisjoint(Parts parts) {
  std::ranges::sort(parts, {}, &Part::start);
  auto overlap = [](const Part &a, const Part &b) { return a.end > b.start; };
  return std::ranges::adjacent_find(parts, overlap) == parts.end();
}

/// In the shape of `like`, and with the parts in order.
Tensor assembled(Parts parts, int64_t axis, const Tensor &like) {
  if (parts.empty())
    return cast(0, like.dtype());
  std::ranges::stable_sort(parts, {}, &Part::start);
  std::vector<Tensor> operands{like.size(axis)};
  for (const Part &part : parts)
    operands.insert(operands.end(), {part.value, part.start});
  return apply(Op::Assemble, std::move(operands), {axis});
}

/// slice(assemble(parts)) => assemble(slice(parts)). Outside a loop, a view of several parts costs
/// less than a new array does.
Tensor sliceParts(const Match &m) {
  const Tensor &whole = operand(m.root);
  const int64_t axis = axisOf(m.root);
  if (!isAssembledOn(whole, axis) || !literalOf(m.b) || !literalOf(m.d))
    return {};
  const auto start = static_cast<int64_t>(*literalOf(m.b));
  const Parts parts = clipped(partsOf(whole), axis, start, start + m.root.size(axis).peek());
  const bool isView = parts.empty() || (parts.size() == 1 &&
                                        parts[0].end - parts[0].start == m.root.size(axis).peek());
  return isView || dependsOnStep(m.root) ? assembled(parts, axis, m.root) : Tensor();
}

/// assemble(some) + assemble(others) => assemble(some, others)
Tensor joinParts(const Match &m) {
  const Tensor &a = operand(m.root, 0), &b = operand(m.root, 1);
  const int64_t axis = axisOf(a);
  if (!isAssembledOn(a, axis) || !isAssembledOn(b, axis) || extentsOf(a) != extentsOf(b))
    return {};
  Parts parts = partsOf(a);
  appendParts(b, 0, parts);
  return areDisjoint(parts) || dependsOnStep(m.root) ? assembled(parts, axis, m.root) : Tensor();
}

bool isAssembledInStep(const Match &m) {
  return dependsOnStep(m.root) && isAssembledOn(m.root, axisOf(m.root));
}

/// assemble(assemble(some), others) => assemble(some, others)
Tensor liftParts(const Match &m) {
  const int64_t axis = axisOf(m.root);
  Parts parts;
  bool isNested = false;
  for (const Part &part : partsOf(m.root))
    if (isAssembledOn(part.value, axis)) {
      appendParts(part.value, part.start, parts);
      isNested = true;
    } else {
      parts.push_back(part);
    }
  return isNested ? assembled(parts, axis, m.root) : Tensor();
}

/// Parts that overlap are cut wherever one starts or ends, and the pieces are added. Each element
/// is then written once.
Tensor cutParts(const Match &m) {
  const int64_t axis = axisOf(m.root);
  const Parts parts = partsOf(m.root);
  if (areDisjoint(parts))
    return {};
  std::set<int64_t> cuts;
  for (const Part &part : parts)
    cuts.insert({part.start, part.end});
  Parts pieces;
  for (auto start = cuts.begin(), end = std::next(start); end != cuts.end(); start = end++) {
    Tensor total;
    for (const Part &piece : clipped(parts, axis, *start, *end))
      total = total.defined() ? total + piece.value : piece.value;
    if (total.defined())
      pieces.push_back({total, *start, *end});
  }
  return assembled(pieces, axis, m.root);
}

/// assemble(x[0:1], x[1:2]) => assemble(x[0:2]), so that a window looks the same however it is
/// built.
Tensor joinSlices(const Match &m) {
  const int64_t axis = axisOf(m.root);
  auto startOf = [&](const Part &part) {
    return is(part.value, Op::Slice) && axisOf(part.value) == axis
               ? literalOf(operand(part.value, 1))
               : std::nullopt;
  };
  const Parts parts = partsOf(m.root);
  Parts joined;
  for (const Part &part : parts) {
    Part *last = joined.empty() ? nullptr : &joined.back();
    if (last && last->end == part.start && startOf(*last) &&
        startOf(part) == *startOf(*last) + static_cast<double>(last->end - last->start) &&
        same(operand(last->value), operand(part.value))) {
      last->end = part.end;
      last->value =
          apply(Op::Slice, {operand(part.value), operand(last->value, 1), last->end - last->start},
                {axis});
    } else {
      joined.push_back(part);
    }
  }
  return joined.size() < parts.size() ? assembled(joined, axis, m.root) : Tensor();
}

} // namespace

// clang-format off
std::span<const Rule> indexingRules() {
  const auto &[x, y, p, a, b, d, c, k, l] = variables();
  auto gather = [](const Tensor &table, const Tensor &index) { return pattern(Op::Gather, {table, index}); };
  const Tensor assemble = pattern(Op::Assemble);
  static const Rule rules[] = {
    {"flip-twice",      gather(gather(a, b), d),                a,          flipsBack},
    {"gather-twice",    gather(a, b),                           gatherOnce},
    {"slice-assemble",  pattern(Op::Slice, {assemble, b, d}),   sliceParts},
    {"add-assembled",   pattern(Op::Add, {assemble, assemble}), joinParts},
    {"assemble-twice",  assemble,                               liftParts,  isAssembledInStep},
    {"overlap",         assemble,                               cutParts,   isAssembledInStep},
    {"adjacent-slices", assemble,                               joinSlices, isAssembledInStep},
  };
  return rules;
}
// clang-format on

} // namespace ppl::ir
