#include "Tensor/Kernels.h"

#include "Tensor/ArrayKernels.h"
#include "Tensor/Failure.h"

#include <fmt/core.h>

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
    __builtin_add_overflow(total.integer, term.integer, &total.integer);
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
    if (!isValid(i))
      throw Error(ErrorKind::BadIndex,
                  fmt::format("{}, but {}", indexRequirement(size),
                              index.count == 1
                                  ? fmt::format("it is {}", index.asReal(i))
                                  : fmt::format("element [{}] is {}", i, index.asReal(i))));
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

int64_t productOf(const Shape &shape) { return shape.numel().peek(); }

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
  Strides strides = stridesOf(operand(node, 0));
  int64_t offset = operand(node, 1).integers()[0] * strides[node.attributes[0]];
  copyStrided(node, operand(node, 0).elements + offset, strides);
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
  int64_t reduced = std::ssize(node.attributes);
  bool trailing = reduced > 0 && node.attributes.front() == x.shape.rank() - reduced;
  if (node.dtype != DType::Real || !trailing || node.count == 0)
    return forEachReduced(node, [&](int64_t i, Element term) { addTo(node.dtype, out[i], term); });
  int64_t length = x.count / node.count;
  for (int64_t i = 0; i < node.count; ++i)
    out[i].real = arrays::pairwiseSum(x.reals() + i * length, length);
}

void prod(Node &node) {
  Element *out = node.allocate();
  bool real = node.dtype == DType::Real;
  std::fill_n(out, node.count, real ? Element{.real = 1} : Element{.integer = 1});
  forEachReduced(node, [&](int64_t i, Element factor) {
    if (real)
      out[i].real *= factor.real;
    else
      __builtin_mul_overflow(out[i].integer, factor.integer, &out[i].integer);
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
  auto run = [&](const auto *in, auto *out) {
    arrays::cumsum(in, out, productOf(node.shape.first(axis)), node.shape[axis].peek(),
                   productOf(node.shape.last(node.shape.rank() - axis - 1)), node.attributes[1]);
  };
  if (node.dtype == DType::Real)
    run(operand(node, 0).reals(), allocateReals(node));
  else
    run(operand(node, 0).integers(), &node.allocate()->integer);
}

void matmul(Node &node) {
  arrays::matmul(operand(node, 0).reals(), operand(node, 1).reals(), allocateReals(node),
                 productOf(node.shape.dropLast(2)), node.shape[-2].peek(),
                 operand(node, 0).shape[-1].peek(), node.shape[-1].peek());
}

void cholesky(Node &node) {
  arrays::cholesky(operand(node, 0).reals(), allocateReals(node), productOf(node.shape.dropLast(2)),
                   node.shape[-1].peek());
}

void solveTriangular(Node &node) {
  arrays::solveTriangular(operand(node, 0).reals(), operand(node, 1).reals(), allocateReals(node),
                          productOf(node.shape.dropLast(2)), node.shape[-2].peek(),
                          node.shape[-1].peek(), node.attributes[0]);
}

} // namespace ppl::detail::kernels
