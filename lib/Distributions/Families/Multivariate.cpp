// Families of vectors, and of their covariances.

#include "Distributions/Families/Parametric.h"
#include "Distributions/LogSpace.h"
#include "Distributions/Noise.h"
#include "Distributions/Supports/Constraints.h"
#include "Tensor/Primitives/PositiveDefinite.h"
#include "ppl/Distributions/Families.h"

#include <fmt/format.h>

#include <numbers>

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
  bool hasRsample() const override { return true; }
  // Gamma draws over their sum, through their logarithms, since all may underflow.
  Tensor draw(const Shape &batch) const override {
    return maximum(softmax(noise::logGamma(a(), batch + eventShape())), tiny);
  }

private:
  const Tensor &a() const { return parameter(0); }
};

/// A mean vector. One without axes stands for the same mean in every component.
Parameter locParameter(const Tensor &loc) {
  return {"loc", domains::number, loc, std::min<int64_t>(loc.rank(), 1)};
}

/// Returns `event`, after checking that `loc` fits it. It came from the parameter `matrix`.
Shape fitted(std::string_view family, const Tensor &loc, Shape event, std::string_view name,
             const Tensor &matrix) {
  if (loc.rank() > 0 && !isStaticOne(loc.size(-1)) && !compatible(loc.shape().last(1), event))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("{}: loc of shape {} does not fit {} of shape {}", family,
                            loc.shape().str(), name, matrix.shape().str()));
  return event;
}

/// Products of matrices and vectors, batch by batch.
Tensor times(const Tensor &matrix, const Tensor &vector) {
  return squeeze(matmul(matrix, unsqueeze(vector, -1)), -1);
}

/// A covariance, given as it is or by its Cholesky factor.
struct ScaleMatrix {
  explicit ScaleMatrix(const Covariance &given) : value(asReal(given.value)), isFactor(false) {}
  explicit ScaleMatrix(const ScaleTril &given) : value(asReal(given.value)), isFactor(true) {}

  std::string_view name() const { return isFactor ? "scale_tril" : "covariance_matrix"; }
  Parameter parameter() const {
    return {name(), isFactor ? domains::choleskyFactor : domains::unchecked, value, 2};
  }
  Shape sides(std::string_view family) const { return sidesOf(family, name(), value); }
  Shape vectors(std::string_view family, const Tensor &loc) const {
    return fitted(family, loc, sides(family).last(1), name(), value);
  }

  Tensor value;
  bool isFactor;
};

/// A family whose last parameter is a ScaleMatrix.
class Factored : public Parametric {
public:
  Factored(std::string_view name, std::initializer_list<Parameter> parameters, Shape eventShape,
           const ScaleMatrix &matrix)
      : Parametric(name, parameters, std::move(eventShape)), position_(parameters.size() - 1),
        isFactor_(matrix.isFactor), factor_(isFactor_ ? matrix.value : cholesky(matrix.value)) {}

  std::vector<Requirement> requirements() const override {
    std::vector<Requirement> result = Parametric::requirements();
    if (!isFactor_)
      result.push_back(require(position_, "symmetric and positive definite",
                               isPositiveDefinite(parameter(position_), factor_)));
    return result;
  }
  bool hasRsample() const final { return true; }

protected:
  const Tensor &factor() const { return factor_; }
  Tensor dimension() const { return eventShape()[0]; }

  /// |L⁻¹ d|²
  Tensor squaredDistance(const Tensor &d) const {
    if (factor_.rank() > 2 || d.rank() == 1)
      return squeeze(inverseForm(factor_, unsqueeze(d, -1)), -1);
    // Vectors that share a factor are the columns of one solve.
    return inverseForm(factor_, transpose(d));
  }
  Tensor centredNormal(const Shape &batch) const {
    return times(tril(factor_), noise::normal(batch + eventShape()));
  }

private:
  size_t position_;
  bool isFactor_;
  Tensor factor_;
};

class MultivariateNormalFamily final : public Factored {
public:
  MultivariateNormalFamily(const Tensor &loc, const ScaleMatrix &matrix)
      : Factored("MultivariateNormal", {locParameter(loc), matrix.parameter()},
                 matrix.vectors("MultivariateNormal", loc), matrix) {}

  Constraint support() const override { return realVector; }
  Tensor logDensity(const Tensor &x) const override {
    return -0.5 * squaredDistance(x - loc()) - 0.5 * logDetOfFactor(factor()) -
           dimension() * logSqrtTwoPi;
  }
  Tensor draw(const Shape &batch) const override { return loc() + centredNormal(batch); }

private:
  const Tensor &loc() const { return parameter(0); }
};

class PrecisionNormalFamily final : public Parametric {
public:
  PrecisionNormalFamily(const Tensor &loc, const Tensor &matrix)
      : Parametric(familyName, {locParameter(loc), {matrixName, domains::unchecked, matrix, 2}},
                   fitted(familyName, loc, sidesOf(familyName, matrixName, matrix).last(1),
                          matrixName, matrix)),
        factor_(cholesky(parameter(1))) {}

  Constraint support() const override { return realVector; }
  std::vector<Requirement> requirements() const override {
    std::vector<Requirement> result = Parametric::requirements();
    result.push_back(
        require(1, "symmetric and positive definite", isPositiveDefinite(parameter(1), factor_)));
    return result;
  }
  Tensor logDensity(const Tensor &x) const override {
    const Tensor d = x - parameter(0);
    return 0.5 * (logDetOfFactor(factor_) - sum(d * times(parameter(1), d), -1)) -
           Tensor(eventShape()[0]) * logSqrtTwoPi;
  }
  bool hasRsample() const override { return true; }
  Tensor draw(const Shape &batch) const override {
    const Tensor z = noise::normal(batch + eventShape() + Shape{1});
    return parameter(0) + squeeze(solveTriangular(factor_, z, {.transpose = true}), -1);
  }

private:
  static constexpr std::string_view familyName = "MultivariateNormal",
                                    matrixName = "precision_matrix";

  Tensor factor_;
};

class MultivariateStudentTFamily final : public Factored {
public:
  MultivariateStudentTFamily(const Tensor &df, const Tensor &loc, const ScaleMatrix &matrix)
      : Factored("MultivariateStudentT",
                 {{"df", domains::finitePositive, df}, locParameter(loc), matrix.parameter()},
                 matrix.vectors("MultivariateStudentT", loc), matrix) {}

  Constraint support() const override { return realVector; }
  Tensor logDensity(const Tensor &x) const override {
    const Tensor a = 0.5 * df(), half = 0.5 * dimension();
    return -(a + half) * log1p(squaredDistance(x - loc()) / df()) - 0.5 * logDetOfFactor(factor()) +
           (logRising(a, half) - half * (log(df()) + logPi));
  }
  Tensor draw(const Shape &batch) const override {
    const Tensor spread = unsqueeze(noise::studentSpread(df(), batch), -1);
    return finite(loc() + spread * centredNormal(batch));
  }

private:
  const Tensor &df() const { return parameter(0); }
  const Tensor &loc() const { return parameter(1); }
};

class WishartFamily final : public Factored {
public:
  WishartFamily(const Tensor &df, const ScaleMatrix &matrix)
      : Factored("Wishart", {{"df", domains::unchecked, df}, matrix.parameter()},
                 matrix.sides("Wishart"), matrix) {}

  Constraint support() const override { return positiveDefinite; }
  std::vector<Requirement> requirements() const override {
    std::vector<Requirement> result = Factored::requirements();
    result.push_back(require(0, "finite, and greater than the dimension less 1",
                             positive.check(df() - (dimension() - 1))));
    return result;
  }
  Tensor logDensity(const Tensor &x) const override {
    const Tensor lower = cholesky(x), p = dimension();
    const Tensor logMultiGamma = sum(lgamma(gammaShapes()), -1) + 0.25 * logPi * p * (p - 1);
    return 0.5 * (df() - p - 1.0) * logDetOfFactor(lower) -
           0.5 * sum(inverseForm(factor(), lower), -1) -
           (0.5 * df() * (logDetOfFactor(factor()) + p * std::numbers::ln2) + logMultiGamma);
  }
  Tensor draw(const Shape &batch) const override {
    const Tensor lower =
        matmul(tril(factor()), noise::bartlettFactor(gammaShapes(), batch, eventShape()));
    // With a df near its limit the matrix is often singular but for rounding. A few ulps on the
    // diagonal keep it in the support.
    const Tensor ridge = 1.0 + 0x1p-50 * dimension() * eye(eventShape()[0]);
    return ridge * matmul(lower, transpose(lower));
  }

private:
  const Tensor &df() const { return parameter(0); }
  Tensor gammaShapes() const { return 0.5 * (unsqueeze(df(), -1) - arange(eventShape()[0])); }
};

class LowRankMultivariateNormalFamily final : public Parametric {
public:
  LowRankMultivariateNormalFamily(const Tensor &loc, const Tensor &covFactor, const Tensor &covDiag)
      : Parametric(familyName,
                   {locParameter(loc),
                    {"cov_factor", domains::number, covFactor, 2},
                    {"cov_diag", domains::finitePositive, covDiag, 1}},
                   checkedEventShape(loc, covFactor, covDiag)) {}

  Constraint support() const override { return realVector; }
  // In units of the diagonal, the covariance is I + W Wᵀ, which has the determinant of I + Wᵀ W.
  // The squared distance of z is the least value of |z - W u|² + |u|², whose terms cannot cancel.
  Tensor logDensity(const Tensor &x) const override {
    const Tensor root = sqrt(covDiag()), z = (x - loc()) / root;
    const Tensor w = covFactor() / unsqueeze(root, -1);
    const Tensor lower = cholesky(eye(w.size(-1)) + matmul(transpose(w), w));
    const Tensor u = times(choleskySolve(lower, transpose(w)), z);
    return -0.5 * (sum(square(z - times(w, u)), -1) + sum(square(u), -1)) -
           (0.5 * (logDetOfFactor(lower) + sum(log(covDiag()), -1)) +
            Tensor(eventShape()[0]) * logSqrtTwoPi);
  }
  bool hasRsample() const override { return true; }
  Tensor draw(const Shape &batch) const override {
    const Tensor shared = times(covFactor(), noise::normal(batch + covFactor().shape().last(1)));
    return loc() + shared + sqrt(covDiag()) * noise::normal(batch + eventShape());
  }

private:
  static constexpr std::string_view familyName = "LowRankMultivariateNormal";

  static Shape checkedEventShape(const Tensor &loc, const Tensor &factor, const Tensor &diagonal) {
    Shape event = eventShapeOf(familyName, "cov_factor", factor, 2).first(1);
    if (!compatible(eventShapeOf(familyName, "cov_diag", diagonal, 1), event))
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("{}: cov_diag of shape {} does not fit cov_factor of shape {}",
                              familyName, diagonal.shape().str(), factor.shape().str()));
    return fitted(familyName, loc, std::move(event), "cov_factor", factor);
  }

  const Tensor &loc() const { return parameter(0); }
  const Tensor &covFactor() const { return parameter(1); }
  const Tensor &covDiag() const { return parameter(2); }
};

} // namespace

Dirichlet::Dirichlet(const Operand &concentration)
    : Distribution(makeFamily<DirichletFamily>(concentration)) {}
MultivariateNormal::MultivariateNormal(const Operand &loc, const Covariance &covarianceMatrix)
    : Distribution(makeFamily<MultivariateNormalFamily>(loc, ScaleMatrix(covarianceMatrix))) {}
MultivariateNormal::MultivariateNormal(const Operand &loc, const ScaleTril &scaleTril)
    : Distribution(makeFamily<MultivariateNormalFamily>(loc, ScaleMatrix(scaleTril))) {}
LowRankMultivariateNormal::LowRankMultivariateNormal(const Operand &loc, const Operand &covFactor,
                                                     const Operand &covDiag)
    : Distribution(makeFamily<LowRankMultivariateNormalFamily>(loc, covFactor, covDiag)) {}
MultivariateStudentT::MultivariateStudentT(const Operand &df, const Operand &loc,
                                           const ScaleTril &scaleTril)
    : Distribution(makeFamily<MultivariateStudentTFamily>(df, loc, ScaleMatrix(scaleTril))) {}
Wishart::Wishart(const Operand &df, const Covariance &covarianceMatrix)
    : Distribution(makeFamily<WishartFamily>(df, ScaleMatrix(covarianceMatrix))) {}
Wishart::Wishart(const Operand &df, const ScaleTril &scaleTril)
    : Distribution(makeFamily<WishartFamily>(df, ScaleMatrix(scaleTril))) {}
MultivariateNormal::MultivariateNormal(const Operand &loc, const Precision &precisionMatrix)
    : Distribution(makeFamily<PrecisionNormalFamily>(loc, precisionMatrix.value)) {}

} // namespace ppl
