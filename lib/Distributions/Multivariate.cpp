// Families of vectors and matrices.

#include "Distributions/Constraints.h"
#include "Distributions/Noise.h"
#include "Distributions/Parametric.h"
#include "Tensor/PositiveDefinite.h"
#include "ppl/Distributions/Families.h"

#include <fmt/format.h>

namespace ppl {

using namespace detail;

namespace {

class DirichletFamily final : public Parametric {
public:
  explicit DirichletFamily(const Tensor &concentration)
      : Parametric("Dirichlet", {{"concentration", domains::finitePositive, concentration, 1}},
                   eventShapeOf("Dirichlet", "concentration", concentration, 1)) {
    if (eventShape()[0].peek() == 0)
      throw Error(ErrorKind::ShapeMismatch, "Dirichlet: there must be at least one component");
  }

  Constraint support() const override { return simplex; }
  Tensor logDensity(const Tensor &x) const override {
    return sum(xlogy(a() - 1.0, x), -1) + (lgamma(sum(a(), -1)) - sum(lgamma(a()), -1));
  }
  // Gamma draws over their sum, through their logarithms, since all may underflow.
  Tensor draw(const Shape &batch) const override {
    return maximum(softmax(noise::logGamma(a(), batch + eventShape())), tiny);
  }

private:
  const Tensor &a() const { return parameter(0); }
};

Tensor isCholeskyFactor(const Tensor &x) { return lowerCholesky.check(x); }
constinit const Domain choleskyFactor{.eventRank = 2,
                                      .expectation = "lower triangular with a positive diagonal",
                                      .test = isCholeskyFactor};

class MultivariateNormalFamily final : public Parametric {
public:
  /// A `loc` without axes stands for the same mean in every component.
  MultivariateNormalFamily(const Tensor &loc, const Tensor &matrix, bool isFactor)
      : Parametric(
            "MultivariateNormal",
            {{"loc", domains::number, loc, std::min<int64_t>(loc.rank(), 1)},
             {matrixName(isFactor), isFactor ? choleskyFactor : domains::unchecked, matrix, 2}},
            checkedEventShape(loc, matrix, isFactor)),
        isFactor_(isFactor), factor_(isFactor ? parameter(1) : cholesky(parameter(1))) {}

  Constraint support() const override { return realVector; }
  std::vector<Requirement> requirements() const override {
    std::vector<Requirement> result = Parametric::requirements();
    if (!isFactor_)
      result.push_back(
          require(1, "symmetric and positive definite", isPositiveDefinite(parameter(1), factor_)));
    return result;
  }
  Tensor logDensity(const Tensor &x) const override {
    return -0.5 * squaredDistance(x - loc()) - 0.5 * logDetOfFactor(factor_) -
           Tensor(eventShape()[0]) * logSqrtTwoPi;
  }
  bool hasRsample() const override { return true; }
  Tensor draw(const Shape &batch) const override {
    const Tensor z = noise::normal(batch + eventShape() + Shape{1});
    return loc() + squeeze(matmul(tril(factor_), z), -1);
  }

private:
  static const char *matrixName(bool isFactor) {
    return isFactor ? "scale_tril" : "covariance_matrix";
  }

  static Shape checkedEventShape(const Tensor &loc, const Tensor &matrix, bool isFactor) {
    const Shape sides = eventShapeOf("MultivariateNormal", matrixName(isFactor), matrix, 2);
    Shape event = sides.last(1);
    if (!compatible(sides.first(1), event))
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("MultivariateNormal: {} must be square, but its shape is {}",
                              matrixName(isFactor), matrix.shape().str()));
    if (loc.rank() > 0 && !isStaticOne(loc.size(-1)) && !compatible(loc.shape().last(1), event))
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("MultivariateNormal: loc of shape {} does not fit {} of shape {}",
                              loc.shape().str(), matrixName(isFactor), matrix.shape().str()));
    return event;
  }

  const Tensor &loc() const { return parameter(0); }

  /// |L⁻¹ d|²
  Tensor squaredDistance(const Tensor &d) const {
    if (factor_.rank() > 2 || d.rank() == 1)
      return squeeze(inverseForm(factor_, unsqueeze(d, -1)), -1);
    // Vectors that share a factor are the columns of one solve.
    return inverseForm(factor_, transpose(d));
  }

  bool isFactor_;
  Tensor factor_;
};

/// The rows of the factor are independent. Row i, counted from zero, is a point of the upper unit
/// hemisphere whose last coordinate squared is Beta(b_i, i / 2), with
/// b_i = concentration + (dim - 1 - i) / 2.
class LKJCholeskyFamily final : public Parametric {
public:
  LKJCholeskyFamily(const Tensor &concentration, const Size &dim)
      : Parametric("LKJCholesky", {{"concentration", domains::finitePositive, concentration}},
                   {dim, dim}) {
    if (dim.peek() < 1 && dim.peek() != Size::unknown)
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("LKJCholesky: dim must be at least 1, but it is {}", dim.peek()));
  }

  Description describe() const override {
    Description description = Parametric::describe();
    description.arguments.insert(description.arguments.begin(), sizeArgument("dim", dim()));
    return description;
  }
  Constraint support() const override { return corrCholesky; }
  Tensor logDensity(const Tensor &x) const override {
    const Tensor rows = arange(1, dim()), half = 0.5 * rows, b = betaShapes(rows);
    return sum((2.0 * b - 2.0) * log(slice(diagonal(x), -1, 1)), -1) -
           sum(half * logPi + lgamma(b) - lgamma(b + half), -1);
  }
  // A row is i standard normals and a χ draw with 2 b_i degrees of freedom, scaled to length 1.
  Tensor draw(const Shape &batch) const override {
    const Tensor logGamma = noise::logGamma(betaShapes(arange(dim())), batch + Shape{dim()});
    const Tensor rows = tril(noise::normal(batch + eventShape()), -1) +
                        diag(sqrt(2.0 * maximum(exp(logGamma), tiny)));
    return rows / sqrt(sum(square(rows), -1, {.keepDims = true}));
  }

private:
  const Size &dim() const { return eventShape()[0]; }
  Tensor betaShapes(const Tensor &rows) const {
    return unsqueeze(parameter(0), -1) + 0.5 * (Tensor(dim() - 1) - rows);
  }
};

} // namespace

Dirichlet::Dirichlet(const Operand &concentration)
    : Distribution(makeFamily<DirichletFamily>(concentration)) {}
MultivariateNormal::MultivariateNormal(const Operand &loc, const Covariance &covarianceMatrix)
    : Distribution(makeFamily<MultivariateNormalFamily>(loc, covarianceMatrix.value, false)) {}
MultivariateNormal::MultivariateNormal(const Operand &loc, const ScaleTril &scaleTril)
    : Distribution(makeFamily<MultivariateNormalFamily>(loc, scaleTril.value, true)) {}
LKJCholesky::LKJCholesky(const Size &dim, const Operand &concentration)
    : Distribution(makeFamily<LKJCholeskyFamily>(concentration, dim)) {}

} // namespace ppl
