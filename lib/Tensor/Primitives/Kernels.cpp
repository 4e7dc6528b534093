#include "Tensor/Primitives/Kernels.h"

#include "Tensor/Failure.h"
#include "Tensor/Numerics/ArrayKernels.h"
#include "Tensor/Numerics/Checked.h"
#include "ppl/Tensor/Shaping.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace ppl::detail::kernels {

namespace {

const Node &operand(const Node &node, size_t i) { return *rawNode(node.operands[i]); }

Strides stridesOf(const Node &node) { return broadcastStrides(node.shape, node.shape.rank()); }

Element *allocateZeros(Node &node) {
  Element *out = node.allocate();
  std::fill_n(out, node.count, Element{.integer = 0});
  return out;
}

void addTo(DType dtype, Element &total, Element term) {
  if (dtype == DType::Real)
    total.real += term.real;
  else
    total.integer = checked::add(total.integer, term.integer);
}

void copyStrided(Node &node, const Element *source, Strides strides) {
  Element *out = node.allocate();
  forEachPoint<1>(node.shape.peek(), {std::move(strides)},
                  [&](const auto &at) { *out++ = source[at[0]]; });
}

/// The index operand of a gather or a scatter as integers, each known to be below `size`.
std::vector<int64_t> checkedIndices(const Node &node, int64_t size) {
  const Node &index = operand(node, 1);
  auto isValid = [&](int64_t i) {
    double position = index.asReal(i);
    return position >= 0 && position < static_cast<double>(size) &&
           position == std::floor(position);
  };
  std::vector<int64_t> positions(index.count);
  for (int64_t i = 0; i < index.count; ++i) {
    if (!isValid(i)) {
      // Axes of size 1 were most likely added to fit the table, so the message leaves them out.
      Deferral now(false);
      std::vector<int64_t> sizes = index.shape.peek();
      std::erase(sizes, 1);
      checkIndex(reshape(valueOf(node.operands[1]), Shape(sizes)), size);
    }
    positions[i] = static_cast<int64_t>(index.asReal(i));
  }
  return positions;
}

/// Calls `visit` with each position in the result, and the element of the operand that goes there.
template <class Visit>
void forEachReduced(const Node &node, Visit visit) {
  const Node &x = operand(node, 0);
  std::vector<int64_t> kept = x.shape.peek();
  for (int64_t axis : node.attributes)
    kept[axis] = 1;
  const Element *in = x.elements;
  forEachPoint<1>(x.shape.peek(), {broadcastStrides(kept, kept.size())},
                  [&](const auto &at) { visit(at[0], *in++); });
}

/// The number of elements in the axes from `first` up to `last`.
int64_t countBetween(const Shape &shape, int64_t first, int64_t last) {
  int64_t count = 1;
  for (int64_t axis = first; axis < last; ++axis)
    count *= shape[axis].peek();
  return count;
}

/// Adds up the rows of a [rows, width] array by halves, so that the error grows as log(rows).
void sumRows(const double *x, double *out, int64_t rows, int64_t width) {
  constexpr int64_t block = 128;
  if (width == 1) {
    *out = arrays::pairwiseSum(x, rows);
  } else if (rows <= block) {
    std::fill_n(out, width, 0.0);
    for (int64_t row = 0; row < rows; ++row, x += width)
      std::transform(out, out + width, x, out, std::plus<>());
  } else {
    std::vector<double> rest(width);
    sumRows(x, out, rows / 2, width);
    sumRows(x + rows / 2 * width, rest.data(), rows - rows / 2, width);
    std::transform(out, out + width, rest.begin(), out, std::plus<>());
  }
}

double *allocateReals(Node &node) { return &node.allocate()->real; }

} // namespace

void cast(Node &node) {
  if ((operand(node, 0).dtype == DType::Real) == (node.dtype == DType::Real))
    return share(node);
  if (node.dtype == DType::Real)
    return map<1>(node, [](Element x) { return Element{.real = static_cast<double>(x.integer)}; });
  map<1>(node, [](Element x) {
    return Element{.integer = std::abs(x.real) < 0x1p63 ? static_cast<int64_t>(x.real) : INT64_MIN};
  });
}

void share(Node &node) { node.shareElements(operand(node, 0)); }

void broadcast(Node &node) {
  const Node &x = operand(node, 0);
  if (x.shape.peek() == node.shape.peek())
    return share(node);
  copyStrided(node, x.elements, broadcastStrides(x.shape, node.shape.rank()));
}

void transpose(Node &node) {
  Strides source = stridesOf(operand(node, 0));
  Strides strides;
  for (int64_t axis : node.attributes)
    strides.push_back(source[axis]);
  copyStrided(node, operand(node, 0).elements, strides);
}

void slice(Node &node) {
  const Node &x = operand(node, 0);
  int64_t axis = node.attributes[0];
  int64_t inner = countBetween(x.shape, axis + 1, x.shape.rank());
  int64_t outer = countBetween(x.shape, 0, axis);
  int64_t length = node.shape[axis].peek() * inner;
  const Element *first = x.elements + (outer ? operand(node, 1).integers()[0] * inner : 0);
  if (outer == 1 && length > 1) {
    node.shareElements(x);
    node.elements = first;
    node.count = length;
    return;
  }
  Element *out = node.allocate();
  for (int64_t i = 0; i < outer && length > 0; ++i)
    std::copy_n(first + i * (x.count / outer), length, out + i * length);
}

void iota(Node &node) {
  Element *out = node.allocate();
  for (int64_t i = 0; i < node.count; ++i)
    out[i].integer = i;
}

void assemble(Node &node) {
  Element *out = allocateZeros(node);
  Strides strides = stridesOf(node);
  for (size_t i = 1; i < node.operands.size(); i += 2) {
    const Element *in = operand(node, i).elements;
    int64_t offset = operand(node, i + 1).integers()[0] * strides[node.attributes[0]];
    forEachPoint<1>(operand(node, i).shape.peek(), {strides},
                    [&](const auto &at) { addTo(node.dtype, out[offset + at[0]], *in++); });
  }
}

void gather(Node &node) {
  const Node &table = operand(node, 0);
  int64_t axis = node.attributes[0];
  std::vector<int64_t> positions = checkedIndices(node, table.shape[axis].peek());
  Strides strides = stridesOf(table);
  int64_t step = std::exchange(strides[axis], 0);
  Element *out = node.allocate();
  forEachPoint<2>(node.shape.peek(), {strides, stridesOf(operand(node, 1))}, [&](const auto &at) {
    *out++ = table.elements[at[0] + step * positions[at[1]]];
  });
}

void scatterAdd(Node &node) {
  const Node &source = operand(node, 0);
  int64_t axis = node.attributes[0];
  std::vector<int64_t> positions = checkedIndices(node, node.shape[axis].peek());
  Strides strides = stridesOf(node);
  int64_t step = std::exchange(strides[axis], 0);
  Element *out = allocateZeros(node);
  const Element *in = source.elements;
  forEachPoint<2>(source.shape.peek(), {strides, stridesOf(operand(node, 1))}, [&](const auto &at) {
    addTo(node.dtype, out[at[0] + step * positions[at[1]]], *in++);
  });
}

void sum(Node &node) {
  Element *out = allocateZeros(node);
  const Node &x = operand(node, 0);
  if (node.dtype != DType::Real || x.count == 0 || node.attributes.empty())
    return forEachReduced(node, [&](int64_t i, Element term) { addTo(node.dtype, out[i], term); });

  // Each run of neighbouring axes is summed at once, from the first run on.
  const std::vector<int64_t> &axes = node.attributes;
  const double *in = x.reals();
  int64_t count = x.count;
  std::vector<double> partial;
  for (size_t first = 0, last = 0; first < axes.size(); first = ++last) {
    while (last + 1 < axes.size() && axes[last + 1] == axes[last] + 1)
      ++last;
    int64_t rows = countBetween(x.shape, axes[first], axes[last] + 1);
    int64_t width = countBetween(x.shape, axes[last] + 1, x.shape.rank());
    count /= rows;
    std::vector<double> next(last + 1 < axes.size() ? count : 0);
    double *sums = next.empty() ? &out->real : next.data();
    for (int64_t i = 0; i < count; i += width)
      sumRows(in + i * rows, sums + i, rows, width);
    partial = std::move(next);
    in = partial.data();
  }
}

void prod(Node &node) {
  Element *out = node.allocate();
  bool real = node.dtype == DType::Real;
  std::fill_n(out, node.count, real ? Element{.real = 1} : Element{.integer = 1});
  forEachReduced(node, [&](int64_t i, Element factor) {
    if (real)
      out[i].real *= factor.real;
    else
      out[i].integer = checked::multiply(out[i].integer, factor.integer);
  });
}

void max(Node &node) {
  Element *out = node.allocate();
  bool real = node.dtype == DType::Real;
  std::fill_n(out, node.count,
              real ? Element{.real = -std::numeric_limits<double>::infinity()}
                   : Element{.integer = INT64_MIN});
  forEachReduced(node, [&](int64_t i, Element x) {
    if (real ? x.real > out[i].real || std::isnan(x.real) : x.integer > out[i].integer)
      out[i] = x;
  });
}

void cumsum(Node &node) {
  int64_t axis = node.attributes[0];
  const int64_t outer = peekCount(node.shape.first(axis)), length = node.shape[axis].peek();
  const int64_t inner = peekCount(node.shape.last(node.shape.rank() - axis - 1));
  const Node &x = operand(node, 0);
  if (node.dtype == DType::Real)
    return arrays::cumsum(x.reals(), allocateReals(node), outer, length, inner, node.attributes[1]);
  int64_t *out = &node.allocate()->integer;
  arrays::cumsum(x.integers(), out, outer, length, inner, node.attributes[1]);
  // That wraps round, and the first total to do so overflows again when its term is taken off.
  for (int64_t i = 0; i < node.count; ++i)
    checked::subtract(out[i], x.integers()[i]);
}

void matmul(Node &node) {
  arrays::matmul(operand(node, 0).reals(), operand(node, 1).reals(), allocateReals(node),
                 peekCount(node.shape.dropLast(2)), node.shape[-2].peek(),
                 operand(node, 0).shape[-1].peek(), node.shape[-1].peek());
}

void cholesky(Node &node) {
  arrays::cholesky(operand(node, 0).reals(), allocateReals(node), peekCount(node.shape.dropLast(2)),
                   node.shape[-1].peek());
}

void solveTriangular(Node &node) {
  arrays::solveTriangular(operand(node, 0).reals(), operand(node, 1).reals(), allocateReals(node),
                          peekCount(node.shape.dropLast(2)), node.shape[-2].peek(),
                          node.shape[-1].peek(), node.attributes[0]);
}

void choleskyInverse(Node &node) {
  arrays::choleskyInverse(operand(node, 0).reals(), allocateReals(node),
                          peekCount(node.shape.dropLast(2)), node.shape[-1].peek());
}

} // namespace ppl::detail::kernels
