// Bijections onto sets of vectors and matrices.

#include "Distributions/Axes.h"
#include "Distributions/Supports/Bijections.h"
#include "Tensor/Graph/Node.h"

#include <fmt/format.h>

#include <cmath>
#include <numbers>

namespace ppl::detail {
namespace {

/// The sum of each element of the last axis and all that follow it.
Tensor tailSums(const Tensor &x) { return flip(cumsum(flip(x, -1), -1), -1); }

class FromVector : public Bijection {
public:
  using Bijection::Bijection;
  int64_t domainEventRank() const final { return 1; }
};

/// Stick-breaking: y_i is the fraction σ(t_i) of what is left, with t_i = x_i - log(n - i).
class OntoSimplex final : public FromVector {
public:
  OntoSimplex() : FromVector(simplex) {}

  Tensor forward(const Tensor &x) const override {
    const Tensor t = x - log(remaining(x.size(-1)));
    return exp(-appendZero(softplus(-t)) - prependZero(cumsum(softplus(t), -1)));
  }
  Tensor inverse(const Tensor &y) const override {
    const Size n = y.size(-1) - 1;
    return log(slice(y, -1, 0, n)) - log(tailSums(slice(y, -1, 1))) + log(remaining(n));
  }
  // The determinant is the product of all n + 1 components, n - i of which have the factor σ(-t_i).
  Tensor logDetJacobian(const Tensor &x) const override {
    const Tensor count = remaining(x.size(-1)), t = x - log(count);
    return -sum(softplus(-t) + count * softplus(t), -1);
  }
  Shape forwardShape(const Shape &shape) const override { return shape.with(-1, shape[-1] + 1); }
  Shape inverseShape(const Shape &shape) const override {
    if (shape[-1].peek() == 0)
      throw Error(ErrorKind::ShapeMismatch, "a simplex needs at least one element");
    return shape.with(-1, shape[-1] - 1);
  }

private:
  /// n - i
  static Tensor remaining(const Size &n) { return asReal(Tensor(n) - arange(n)); }
};

class OntoOrdered final : public FromVector {
public:
  OntoOrdered() : FromVector(ordered) {}

  Tensor forward(const Tensor &x) const override {
    return cumsum(where(isFirst(x), x, exp(x)), -1);
  }
  Tensor inverse(const Tensor &y) const override {
    return where(isFirst(y), y, log(y - predecessors(y)));
  }
  Tensor logDetJacobian(const Tensor &x) const override {
    return sum(where(isFirst(x), 0.0, x), -1);
  }

private:
  static Tensor isFirst(const Tensor &x) { return arange(x.size(-1)) == 0; }
};

class OntoPositiveOrdered final : public FromVector {
public:
  OntoPositiveOrdered() : FromVector(positiveOrdered) {}

  Tensor forward(const Tensor &x) const override { return cumsum(exp(x), -1); }
  Tensor inverse(const Tensor &y) const override { return log(y - predecessors(y)); }
  Tensor logDetJacobian(const Tensor &x) const override { return sum(x, -1); }
};

/// Along each axis, the reflection that takes (x, 0) into the plane of sum 0. It keeps lengths, so
/// it treats all elements alike, and has no Jacobian with respect to the area of that plane.
class OntoZeroSum final : public Bijection {
public:
  using Bijection::Bijection;

  int64_t domainEventRank() const override { return codomain().eventRank(); }
  Tensor forward(const Tensor &x) const override {
    Tensor y = x;
    for (int64_t axis = -domainEventRank(); axis < 0; ++axis) {
      const Tensor root = sqrt(y.size(axis) + 1), last = -sum(y, axis, {.keepDims = true}) / root;
      y = cat({y + last / (root + 1.0), last}, axis);
    }
    return y;
  }
  Tensor inverse(const Tensor &y) const override {
    Tensor x = y;
    for (int64_t axis = -domainEventRank(); axis < 0; ++axis) {
      const Size size = x.size(axis);
      x = slice(x, axis, 0, size - 1) - slice(x, axis, size - 1) / (sqrt(size) + 1.0);
    }
    return x;
  }
  Tensor logDetJacobian(const Tensor &) const override { return 0.0; }
  Shape forwardShape(const Shape &shape) const override { return grown(shape, 1); }
  Shape inverseShape(const Shape &shape) const override { return grown(shape, -1); }

private:
  Shape grown(Shape shape, int64_t by) const {
    for (int64_t axis = -domainEventRank(); axis < 0; ++axis) {
      if (by < 0 && shape[axis].peek() == 0)
        throw Error(ErrorKind::ShapeMismatch, "an axis with sum 0 needs at least one element");
      shape = shape.with(axis, shape[axis] + by);
    }
    return shape;
  }
};

/// The lower triangle of a square matrix, listed by rows. Its tables fix the size as a number.
class Triangle {
public:
  Triangle(int64_t side, bool strict) : side_(side) {
    std::vector<int64_t> rows, columns;
    for (int64_t row = 0; row < side; ++row)
      for (int64_t column = 0; column < row + (strict ? 0 : 1); ++column) {
        rows.push_back(row);
        columns.push_back(column);
      }
    rows_ = tensor(std::span<const int64_t>(rows));
    columns_ = tensor(std::span<const int64_t>(columns));
  }

  static int64_t lengthFor(int64_t side, bool strict) {
    return side * (strict ? side - 1 : side + 1) / 2;
  }
  static int64_t sideFor(int64_t length, bool strict) {
    const int64_t side =
        static_cast<int64_t>(std::sqrt(2.0 * static_cast<double>(length))) + (strict ? 1 : 0);
    if (lengthFor(side, strict) != length)
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("{} numbers do not fill the {}lower triangle of any square matrix",
                              length, strict ? "strict " : ""));
    return side;
  }

  int64_t side() const { return side_; }
  const Tensor &rows() const { return rows_; }
  const Tensor &columns() const { return columns_; }
  Tensor onDiagonal() const { return rows_ == columns_; }

  /// Matrices that hold each element of x `shift` columns right of its place, and zeros elsewhere.
  Tensor fill(const Tensor &x, int64_t shift = 0) const {
    const Shape batch = x.shape().dropLast(1);
    const Tensor flat =
        scatterAdd(zeros(batch + Shape{side_ * side_}), -1, positions(x.rank(), shift), x);
    return reshape(flat, batch + Shape{side_, side_});
  }
  /// The reverse of fill().
  Tensor read(const Tensor &matrix, int64_t shift = 0) const {
    const Tensor flat = reshape(matrix, matrix.shape().dropLast(2) + Shape{side_ * side_});
    return gather(flat, -1, positions(flat.rank(), shift));
  }

private:
  Tensor positions(int64_t rank, int64_t shift) const {
    return withRank(rows_ * side_ + columns_ + shift, rank);
  }

  int64_t side_;
  Tensor rows_;
  Tensor columns_;
};

/// A bijection onto square matrices, whose free coordinates are a lower triangle.
class OntoMatrix : public FromVector {
public:
  OntoMatrix(const Constraint &codomain, bool strict) : FromVector(codomain), strict_(strict) {}

  Shape forwardShape(const Shape &shape) const final {
    const int64_t side = Triangle::sideFor(shape[-1], strict_);
    return shape.dropLast(1) + Shape{side, side};
  }
  Shape inverseShape(const Shape &shape) const final {
    if (!compatible(shape[-2], shape[-1]))
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("members of {} are square, but the shape is {}", codomain().name(),
                              shape.str()));
    return shape.dropLast(2) + Shape{Triangle::lengthFor(shape[-1], strict_)};
  }

protected:
  Triangle filledBy(const Tensor &x) const {
    return {Triangle::sideFor(x.size(-1), strict_), strict_};
  }
  Triangle triangleOf(const Tensor &y) const { return {y.size(-1), strict_}; }

private:
  bool strict_;
};

class OntoLowerCholesky : public OntoMatrix {
public:
  explicit OntoLowerCholesky(const Constraint &codomain) : OntoMatrix(codomain, false) {}

  Tensor forward(const Tensor &x) const override {
    const Triangle triangle = filledBy(x);
    return triangle.fill(where(triangle.onDiagonal(), exp(x), x));
  }
  Tensor inverse(const Tensor &y) const override {
    const Triangle triangle = triangleOf(y);
    const Tensor elements = triangle.read(y);
    return where(triangle.onDiagonal(), log(elements), elements);
  }
  Tensor logDetJacobian(const Tensor &x) const override {
    return sum(where(filledBy(x).onDiagonal(), x, 0.0), -1);
  }
};

/// L Lᵀ, for L from the bijection above.
class OntoPositiveDefinite final : public OntoLowerCholesky {
public:
  OntoPositiveDefinite() : OntoLowerCholesky(positiveDefinite) {}

  Tensor forward(const Tensor &x) const override {
    const Tensor factor = OntoLowerCholesky::forward(x);
    return matmul(factor, transpose(factor));
  }
  Tensor inverse(const Tensor &y) const override { return OntoLowerCholesky::inverse(cholesky(y)); }
  // L ↦ L Lᵀ has the determinant 2^n ∏ L_ii^(n - i), and exp adds one to each power.
  Tensor logDetJacobian(const Tensor &x) const override {
    const Triangle triangle = filledBy(x);
    const Tensor power = where(triangle.onDiagonal(), triangle.side() + 1 - triangle.rows(), 0);
    return sum(mulOrZero(power, x), -1) + static_cast<double>(triangle.side()) * std::numbers::ln2;
  }
};

/// L_ij is the fraction tanh(x_ij) of the length left in row i, which then shrinks by sech(x_ij).
class OntoCorrCholesky : public OntoMatrix {
public:
  explicit OntoCorrCholesky(const Constraint &codomain) : OntoMatrix(codomain, true) {}

  Tensor forward(const Tensor &x) const override {
    const Triangle triangle = filledBy(x);
    const Tensor length = exp(cumsum(triangle.fill(logSech(x), 1), -1));
    return (triangle.fill(tanh(x)) + eye(triangle.side())) * length;
  }
  // sinh x_ij = L_ij / (the length left after it). The sign keeps the sum free of cancellation.
  Tensor inverse(const Tensor &y) const override {
    const Triangle triangle = triangleOf(y);
    const Tensor elements = triangle.read(y), squares = tailSums(square(y));
    const Tensor before = sqrt(triangle.read(squares)), after = sqrt(triangle.read(squares, 1));
    const Tensor sign = where(elements < 0.0, -1.0, 1.0);
    return sign * log((sign * elements + before) / after);
  }
  // tanh' = sech², and sech(x_ij) also scales the i - 1 - j free elements after it.
  Tensor logDetJacobian(const Tensor &x) const override {
    const Triangle triangle = filledBy(x);
    return sum((triangle.rows() - triangle.columns() + 1) * logSech(x), -1);
  }

protected:
  /// sech² x = 4 σ(2x) σ(-2x)
  static Tensor logSech(const Tensor &x) {
    const Tensor twice = 2.0 * x;
    return std::numbers::ln2 - 0.5 * (softplus(twice) + softplus(-twice));
  }
};

/// L Lᵀ, for L from the bijection above.
class OntoCorrMatrix final : public OntoCorrCholesky {
public:
  OntoCorrMatrix() : OntoCorrCholesky(corrMatrix) {}

  Tensor forward(const Tensor &x) const override {
    const Tensor factor = OntoCorrCholesky::forward(x);
    return where(eye(factor.size(-1)), 1.0, matmul(factor, transpose(factor)));
  }
  Tensor inverse(const Tensor &y) const override { return OntoCorrCholesky::inverse(cholesky(y)); }
  // L ↦ L Lᵀ adds the factor L_ii, which is the product of the sech(x_ij), for each later row.
  Tensor logDetJacobian(const Tensor &x) const override {
    const Triangle triangle = filledBy(x);
    return sum((triangle.side() - triangle.columns()) * logSech(x), -1);
  }
};

} // namespace

Transform simplexBijection() { return Transform(std::make_shared<OntoSimplex>()); }
Transform orderedBijection() { return Transform(std::make_shared<OntoOrdered>()); }
Transform positiveOrderedBijection() { return Transform(std::make_shared<OntoPositiveOrdered>()); }
Transform lowerCholeskyBijection() {
  return Transform(std::make_shared<OntoLowerCholesky>(lowerCholesky));
}
Transform corrCholeskyBijection() {
  return Transform(std::make_shared<OntoCorrCholesky>(corrCholesky));
}
Transform corrMatrixBijection() { return Transform(std::make_shared<OntoCorrMatrix>()); }
Transform zeroSumBijection(const Constraint &zeroSum) {
  return Transform(std::make_shared<OntoZeroSum>(zeroSum));
}
Transform positiveDefiniteBijection() {
  return Transform(std::make_shared<OntoPositiveDefinite>());
}

} // namespace ppl::detail
