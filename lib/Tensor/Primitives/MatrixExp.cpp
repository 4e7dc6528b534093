// matrixExp(), and its derivative in a direction as a primitive of its own. With L(a, e) for that,
// L(a, e) is the upper right block of exp [[a, e], [0, a]], which gives derivatives of any order.

#include "Tensor/Numerics/MatrixExponential.h"
#include "Tensor/Operations/Arguments.h"
#include "Tensor/Primitives/Rules.h"

namespace ppl {

using namespace detail;
using namespace rules;
using namespace derivatives;

namespace {

/// (a), and (a, e).
extern const Op MatrixExp, MatrixExpSlope;

void infer(Node &node) {
  node.shape = operand(node, 0).shape;
  checkSquare(node.shape, "matrixExp");
  if (const Shape &direction = node.operands.back().shape(); !compatible(direction, node.shape))
    mismatch("a direction of shape {} does not fit matrixExp of shape {}", direction.str(),
             node.shape.str());
}

template <int Arity>
constexpr ArrayKernel exponentialKernel{
    [](const Node &node) {
      const Extent n(node.shape[-1]);
      return ArrayKernel::Call{{countOf(node.shape.dropLast(2)), n},
                               n * n * (Arity * arrays::matrixExpWork)};
    },
    [](Element *const *x, const int64_t *sizes) {
      for (int64_t at = 0, n = sizes[1]; at < sizes[0] * n * n; at += n * n)
        arrays::matrixExp(&x[0][at].real, Arity == 2 ? &x[1][at].real : nullptr,
                          &x[Arity + 1]->real, &x[Arity][at].real, n);
    },
    [](const int64_t *sizes) { return sizes[1]; }};

/// The derivative of L(a, e) by a, in the direction v.
Tensor curvature(T a, T e, T v) {
  const Size n = a.size(-1);
  const Tensor zero = zeros(a.shape());
  auto blocks = [&](T diagonal, T corner) {
    return cat({cat({diagonal, corner}, -1), cat({zero, diagonal}, -1)}, -2);
  };
  const Tensor whole = apply(MatrixExpSlope, {blocks(a, e), blocks(v, zero)});
  return apply(Op::Slice, {slice(whole, -2, 0, n), n, n}, {a.rank() - 1});
}

/// The transpose of L(a, ·) is L(aᵀ, ·).
Adjoint reverse(T result, const Adjoint &adjoint, size_t operand) {
  const Tensor a = transpose(operandOf(result, 0)), g = adjoint.selected();
  const bool isSecond = nodeOf(result).op == MatrixExpSlope && operand == 0;
  return {isSecond ? curvature(a, transpose(operandOf(result, 1)), g)
                   : apply(MatrixExpSlope, {a, g}),
          anyLive(adjoint, {-2, -1})};
}

// clang-format off
constexpr Primitive table[] = {
    kernel({.name = "matrix_exp", .arity = 1, .infer = infer, .reverse = reverse,
            .forward = [](T y, Tangents tangents, Pinning &) {
              return apply(MatrixExpSlope, {operandOf(y, 0), tangents[0]});
            },
            .axis = leadingAxes<2>, .batch = batchInFull, .kernel = exponentialKernel<1>,
            .example = [](ExampleInput x) { return apply(MatrixExp, {x({2, 3, 3})}); }}),
    kernel({.name = "matrix_exp_slope", .arity = 2, .infer = infer, .reverse = reverse,
            .forward = byTransposing, .axis = leadingAxes<2>, .batch = batchInFull,
            .kernel = exponentialKernel<2>,
            .example = [](ExampleInput x) {
              return apply(MatrixExpSlope, {x({2, 3, 3}), x({2, 3, 3})});
            }}),
};
// clang-format on

constinit const Op MatrixExp = row(table, "matrix_exp"),
                   MatrixExpSlope = row(table, "matrix_exp_slope");

} // namespace

namespace detail {
extern constinit const Family matrixExpFamily = table;
} // namespace detail

template <>
Tensor matrixExp(const Operand &x) {
  LocationScope scope(x);
  return apply(MatrixExp, {cast(x, DType::Real)});
}

} // namespace ppl
