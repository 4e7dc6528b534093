// The rules for views, gathers, reductions and kernels. Rule.h tells how to read them. A right side
// that needs sizes or axes is a function, under its equation.

#include "Dialect/PPL/Transforms/Addends.h"
#include "Dialect/PPL/Transforms/Simplify/Rule.h"
#include "ppl/Tensor/Operations.h"

namespace ppl::ir {

using namespace ppl::detail;
using namespace patterns;

namespace {

/// How often a factor may leave one sum. It bounds the recursion on a long chain of products.
constexpr int deepestFactor = 8;
/// How many operations of a condition are done again for a slice of it.
constexpr int deepestCondition = 3;
/// A shorter sum of logarithms gains nothing from being a product.
constexpr int64_t fewestLogs = 48;
constexpr double largestPosition = 0x1p52;

const Integers &axesOf(const Tensor &x) { return rawNode(x)->attributes; }
int64_t axisOf(const Tensor &x) { return axesOf(x)[0]; }
Extent countOf(const Tensor &x) { return product(extentsOf(x)); }
bool isEmpty(const Tensor &x) {
  return std::ranges::any_of(x.shape(), [](const Size &size) { return size.peek() == 0; });
}
bool keepsShape(const Match &m) { return extentsOf(m.root) == extentsOf(m.a); }

Extents without(Extents sizes, const Integers &axes) {
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis)
    sizes.erase(sizes.begin() + *axis);
  return sizes;
}

Extents withoutOnes(Extents sizes) {
  std::erase(sizes, 1);
  return sizes;
}

/// The operation of the root, on another first operand.
Tensor again(const Match &m, const Tensor &x) {
  std::vector<Tensor> operands = rawNode(m.root)->operands;
  operands[0] = x;
  return withOperands(m.root, std::move(operands));
}

/// reshape(broadcast(a)) => reshape(a), where only axes of size 1 come or go
Tensor reshapeSource(const Match &m) {
  const Extents outer = extentsOf(operand(m.root));
  const Extents inner = padded(extentsOf(m.a), outer.size());
  Extents sizes = extentsOf(m.root);
  size_t from = 0;
  for (Extent &size : sizes)
    if (size != 1) {
      while (outer[from] == 1)
        ++from;
      size = inner[from++];
    }
  return reshape(m.a, shapeOf(sizes));
}

bool movesOnlyOnes(const Match &m) {
  Integers moved = axesOf(m.root);
  std::erase_if(moved, [&](int64_t axis) { return Extent(m.a.size(axis)) == 1; });
  return std::ranges::is_sorted(moved);
}

/// transpose(transpose(a, inner), outer) => transpose(a, inner[outer])
Tensor transposeOnce(const Match &m) {
  Integers both;
  for (int64_t axis : axesOf(m.root))
    both.push_back(axesOf(operand(m.root))[axis]);
  return apply(Op::Transpose, {m.a}, both);
}

/// slice(broadcast(a)) => slice(a), or a if that is the same along the axis
Tensor sliceSource(const Match &m) {
  const Tensor source = withRank(m.a, m.root.rank());
  return isStaticOne(source.size(axisOf(m.root))) ? source : again(m, source);
}

/// slice(f(a, b)) => f(slice(a), slice(b))
Tensor sliceOperands(const Match &m) {
  std::vector<Tensor> parts;
  for (const Tensor &whole : rawNode(m.p)->operands)
    parts.push_back(again(m, expand(whole, m.p.shape())));
  return withOperands(m.p, std::move(parts));
}

/// gather(broadcast(a), broadcast(b)) => gather(a, b). The table keeps the axis that is indexed,
/// since the index is still to be checked.
Tensor gatherSources(const Match &m) {
  const int64_t axis = axisOf(m.root);
  Tensor table = m.simplifier.narrowed(m.a);
  table = m.simplifier.broadcast(table, table.shape().with(axis, m.a.size(axis)));
  const Tensor narrow = withOperands(m.root, {table, m.simplifier.narrowed(m.b)});
  return same(narrow, m.root) ? Tensor() : narrow;
}

/// The first of some positions that follow each other, if they are known to.
std::optional<double> startOfRange(const Tensor &positions, Constants &constants) {
  if (!isOpen(positions.shape()))
    return constants.startOf(positions, 1);
  double shift = 0;
  for (const Tensor *x = &positions; positions.dtype() == DType::Int; x = &operand(*x)) {
    if (is(*x, Op::Iota))
      return shift;
    if ((is(*x, Op::Add) || is(*x, Op::Sub)) && literalOf(operand(*x, 1)))
      shift += (is(*x, Op::Add) ? 1 : -1) * *literalOf(operand(*x, 1));
    else if (!is(*x, Op::Reshape))
      break;
  }
  return std::nullopt;
}

/// gather(a, start + iota) => slice(a, start), with its axis moved to that of the range
Tensor sliceRange(const Match &m) {
  const int64_t axis = axisOf(m.root);
  const Extent count = countOf(m.b);
  const std::optional<int64_t> along = count == 1 ? axis : onlyAxis(extentsOf(m.b));
  if (!along || (along != axis && !isStaticOne(m.a.size(*along))))
    return {};
  const double first = startOfRange(m.b, m.simplifier.constants()).value_or(-1);
  if (!(first >= 0 && first < largestPosition) || first != std::floor(first))
    return {};
  const auto start = static_cast<int64_t>(first);
  if (!(Extent(m.a.size(axis)) - count - start).isNeverNegative())
    return {};
  Integers order(m.a.rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[axis], order[*along]);
  return apply(Op::Transpose, {apply(Op::Slice, {m.a, start, count.size()}, {axis})}, order);
}

/// What a reduction gives for no elements.
Tensor neutralElement(const Match &m) {
  Deferral now(false);
  const Tensor none = makeConstant(operand(m.root).dtype(), {0}, [](Element *) {});
  return apply(rawNode(m.root)->op, {none}, {0});
}

/// reduce(broadcast(a)) => reduce(a)
Tensor reduceSource(const Match &m) {
  return countOf(m.a) == 1 ? reshape(m.a, {}) : again(m, withRank(m.a, operand(m.root).rank()));
}

/// The sizes of a tensor that broadcasts to what the root reduces, without the reduced axes.
Extents keptSizes(const Match &m, const Tensor &x) {
  return without(padded(extentsOf(x), operand(m.root).rank()), axesOf(m.root));
}

/// sum(broadcast(a)) => repeats * sum(a). An open number of repeats may be zero.
Tensor sumSource(const Match &m) {
  const Extent repeats =
      countOf(operand(m.root)) / countOf(m.root) / (countOf(m.a) / product(keptSizes(m, m.a)));
  const Tensor times = cast(repeats.size(), m.a.dtype()), once = reduceSource(m);
  if (repeats == 1)
    return once;
  return repeats.isStatic() || m.a.dtype() != DType::Real ? times * once : mulOrZero(times, once);
}

bool isSameAlongSum(const Match &m, const Tensor &x) {
  return countOf(x) == product(keptSizes(m, x));
}

/// What is the same along the sum at the root, in a shape that broadcasts to that sum.
Tensor outsideSum(const Match &m, const Tensor &x) { return reshape(x, shapeOf(keptSizes(m, x))); }

/// The sum at the root, of something else that broadcasts to what it sums.
Tensor sumOf(const Match &m, const Tensor &x) {
  return again(m, expand(x, operand(m.root).shape()));
}

/// sum(factor * rest) => factor * sum(rest)
/// sum(where(p, factor * rest, 0)) => mulOrZero(sum(where(p, rest, 0)), factor), since the factor
/// may be NaN if nothing is selected
Tensor factorOut(const Match &m, const Tensor &factor, const Tensor &rest) {
  const Tensor outside = outsideSum(m, factor);
  return m.p.defined() ? mulOrZero(sumOf(m, where(m.p, rest, 0)), outside)
                       : outside * sumOf(m, rest);
}

/// sum(factor * log(y) + rest) => sum(factor * log(y)) + sum(rest). The factor then leaves, and a
/// long sum of bare logarithms is compiled as a product.
Tensor sumLogsApart(const Match &m) {
  if (peekCount(m.x.shape()) < fewestLogs * peekCount(m.root.shape()))
    return {};
  auto isScaledLog = [&](const Tensor &factor, const Tensor &x) {
    return (is(x, Op::Log) || is(x, Op::Log1p)) && dependsOnLatent(x) &&
           countOf(x) == countOf(m.x) && !literalOf(factor) && isSameAlongSum(m, factor);
  };
  bool isFound = false;
  const auto [logs, rest] = takeAddends(m.x, [&](const Tensor &x) {
    if (isFound || (!is(x, Op::Mul) && !is(x, Op::MulOrZero)))
      return false;
    isFound = isScaledLog(operand(x, 0), operand(x, 1)) ||
              (is(x, Op::Mul) && isScaledLog(operand(x, 1), operand(x, 0)));
    return isFound;
  });
  return logs.defined() && rest.defined() ? sumOf(m, logs) + sumOf(m, rest) : Tensor();
}

/// The primitive in terms of others, which fuse with their neighbours.
Tensor expansion(const Match &m) {
  const Node &node = *rawNode(m.root);
  return node.op->expand(node, node.operands, m.isLast());
}

} // namespace

// clang-format off
std::span<const Rule> structureRules() {
  const auto &[x, y, p, a, b, d, c, k, l] = variables();
  auto of = [](Op op) { return [op](const auto &...all) { return pattern(op, {all...}); }; };
  const auto broadcast = of(Op::Broadcast), reshape = of(Op::Reshape), slice = of(Op::Slice),
             transpose = of(Op::Transpose), gather = of(Op::Gather), sum = of(Op::Sum),
             max = of(Op::Max), cumsum = of(Op::Cumsum), assemble = of(Op::Assemble);
  const Tensor any;
  static const Rule rules[] = {
    {"empty",                 any,     TO(cast(0, m.root.dtype())),     IF(isEmpty(m.root))},
    {"broadcast-once",        broadcast(a),             a},
    {"view-of-scalar",        any,                      TO(unbroadcast(operand(m.root))),
     IF(isA(m.root, OpKind::View) && unbroadcast(operand(m.root)).rank() == 0)},

    {"reshape-twice",         reshape(reshape(a)),      TO(again(m, m.a))},
    {"reshape-factor",        reshape(k * x),           TO(m.k * again(m, m.x)), IF(m.k != 1)},
    {"reshape-one-element",   reshape(a),               TO(ppl::reshape(unbroadcast(m.a), {})),
     IF(countOf(unbroadcast(m.a)) == 1 && (m.root.rank() > 0 || is(m.a, Op::Broadcast)))},
    {"reshape-to-itself",     reshape(a),               a,                    keepsShape},
    {"reshape-broadcast",     reshape(broadcast(a)),    reshapeSource,
     IF(withoutOnes(extentsOf(m.root)) == withoutOnes(extentsOf(operand(m.root))))},

    {"transpose-ones",        transpose(a),             TO(ppl::reshape(m.a, m.root.shape())),
     movesOnlyOnes},
    {"transpose-broadcast",   transpose(broadcast(a)),  TO(again(m, withRank(m.a, m.root.rank())))},
    {"transpose-twice",       transpose(transpose(a)),  transposeOnce},

    {"slice-all",             slice(a),                 a,                    keepsShape},
    {"slice-broadcast",       slice(broadcast(a)),      sliceSource},
    {"slice-twice",           slice(slice(a, b), d),
     TO(withOperands(m.root, {m.a, m.b + m.d, operand(m.root, 2)})),
     IF(axisOf(m.root) == axisOf(operand(m.root)))},
    // A condition costs less to compute where it is used than to store.
    {"slice-condition",       slice(p, a, b),           sliceOperands,
     IF(m.isLast() && isA(m.p, OpKind::Elementwise) && dependsOnLatent(m.p) && literalOf(m.b) != 1),
     deepestCondition},

    {"gather-broadcast",      gather(a, b),             gatherSources},
    {"gather-range",          gather(a, b),             sliceRange},
    {"assemble-one-part",     assemble(b, a),           a,
     IF(rawNode(m.root)->operands.size() == 3 && keepsShape(m))},

    {"reduce-no-element",     any,                      neutralElement,
     IF(isA(m.root, OpKind::Reduction) && isEmpty(operand(m.root)))},
    {"reduce-one-element",    any,     TO(ppl::reshape(operand(m.root), m.root.shape())),
     IF(isA(m.root, OpKind::Reduction) && countOf(operand(m.root)) == countOf(m.root))},
    // An open size may be zero, and leave nothing to reduce.
    {"max-of-broadcast",      max(broadcast(a)),        reduceSource,
     IF(!isOpen(operand(m.root).shape()))},
    {"sum-of-broadcast",      sum(broadcast(a)),        sumSource},
    {"sum-left-factor",       sum(a * b),               TO(factorOut(m, m.a, m.b)),
     IF(isSameAlongSum(m, m.a)), deepestFactor},
    {"sum-right-factor",      sum(a * b),               TO(factorOut(m, m.b, m.a)),
     IF(isSameAlongSum(m, m.b)), deepestFactor},
    {"sum-factor-or-zero",    sum(mulOrZero(x, y)),
     TO(mulOrZero(outsideSum(m, m.x), sumOf(m, m.y))),  IF(isSameAlongSum(m, m.x)), deepestFactor},
    {"sum-divisor",           sum(x / y),               TO(sumOf(m, m.x) / outsideSum(m, m.y)),
     IF(isSameAlongSum(m, m.y) && !isOpen(operand(m.root).shape())), deepestFactor},
    {"sum-logs-apart",        sum(x),                   sumLogsApart,         {}, deepestFactor},
    {"selected-left-factor",  sum(where(p, x * y, 0)),  TO(factorOut(m, m.x, m.y)),
     IF(m.isLast() && isSameAlongSum(m, m.x)), deepestFactor},
    {"selected-right-factor", sum(where(p, x * y, 0)),  TO(factorOut(m, m.y, m.x)),
     IF(m.isLast() && isSameAlongSum(m, m.y)), deepestFactor},

    {"cumsum-of-one",         cumsum(a),         a,     IF(Extent(m.a.size(axisOf(m.root))) == 1)},
    {"recurrence",            pattern(Op::Recurrence),  TO(m.simplifier.recurrence(*rawNode(m.root)))},
    {"while",                 pattern(Op::While),       TO(m.simplifier.whileLoop(*rawNode(m.root)))},
    {"expand",                any,                      expansion,
     IF(rawNode(m.root)->op->expand && dependsOnLatent(m.root))},
  };
  return rules;
}
// clang-format on

} // namespace ppl::ir
