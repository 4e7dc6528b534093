// Constraints on vectors, matrices and other arrays.

#include "Distributions/Axes.h"
#include "Distributions/Supports/Bijections.h"
#include "Tensor/Graph/Node.h"

#include <fmt/format.h>

namespace ppl {

using namespace detail;

namespace {

constexpr double tolerance = 1e-6;

Tensor isNearOne(const Tensor &x) { return abs(x - 1.0) <= tolerance; }

void checkSquare(const Tensor &x) {
  if (!compatible(x.size(-2), x.size(-1)))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("expected square matrices, but the shape is {}", x.shape().str()));
}

Tensor isSimplex(const Tensor &x) { return all(x >= 0.0, -1) & isNearOne(sum(x, -1)); }

Tensor isOrdered(const Tensor &x) {
  return all(isFinite(x) & ((arange(x.size(-1)) == 0) | (x > predecessors(x))), -1);
}

Tensor isPositiveOrdered(const Tensor &x) { return all(isFinite(x) & (x > predecessors(x)), -1); }

Tensor isLowerCholesky(const Tensor &x) {
  checkSquare(x);
  // A Cholesky factor is triangular already, and a failure or an overflow shows on its diagonal.
  if (nodeOf(x).op == Op::Cholesky && dependsOnLatent(x))
    return all((diagonal(x) > 0.0) & isFinite(diagonal(x)), -1);
  return allOfLast(isFinite(x) & (triu(x, 1) == 0.0), 2) & all(diagonal(x) > 0.0, -1);
}

Tensor isCorrCholesky(const Tensor &x) {
  return isLowerCholesky(x) & all(isNearOne(sqrt(sum(square(x), -1))), -1);
}

Tensor isCovariance(const Tensor &x) {
  checkSquare(x);
  return isPositiveDefinite(x, cholesky(x));
}

Tensor isCorrelation(const Tensor &x) { return isCovariance(x) & all(isNearOne(diagonal(x)), -1); }

class ZeroSum final : public ConstraintRule {
public:
  explicit ZeroSum(int64_t dims) : dims_(dims) {}

  Description describe() const override { return {"zero_sum", {{"dims", dims_}}}; }
  std::string phrase() const override { return "numbers with sum 0"; }
  Tensor check(const Tensor &x) const override {
    Tensor holds = allOfLast(isFinite(x), dims_);
    for (int64_t axis = -dims_; axis < 0; ++axis)
      holds =
          holds & allOfLast(abs(sum(x, axis)) <= tolerance * (1.0 + sum(abs(x), axis)), dims_ - 1);
    return holds;
  }
  int64_t eventRank() const override { return dims_; }
  Transform bijection(const Constraint &self) const override { return zeroSumBijection(self); }

private:
  int64_t dims_;
};

/// A constraint without parameters.
class Fixed final : public ConstraintRule {
public:
  constexpr Fixed(const char *name, const char *phrase, int64_t eventRank,
                  Tensor (*test)(const Tensor &), Transform (*bijection)())
      : name_(name), phrase_(phrase), eventRank_(eventRank), test_(test), bijection_(bijection) {}

  Description describe() const override { return {name_, {}}; }
  std::string phrase() const override { return phrase_; }
  Tensor check(const Tensor &x) const override { return test_(asReal(x)); }
  int64_t eventRank() const override { return eventRank_; }
  Transform bijection(const Constraint &) const override { return bijection_(); }

private:
  const char *name_;
  const char *phrase_;
  int64_t eventRank_;
  Tensor (*test_)(const Tensor &);
  Transform (*bijection_)();
};

class Repeated : public ConstraintRule {
public:
  virtual const Constraint &base() const = 0;
  virtual int64_t dims() const = 0;

  std::string phrase() const final { return base().phrase() + " throughout"; }
  Tensor check(const Tensor &x) const final { return allOfLast(base().check(x), dims()); }
  int64_t eventRank() const final { return base().eventRank() + dims(); }
  bool isDiscrete() const final { return base().isDiscrete(); }
  Transform bijection(const Constraint &self) const final {
    return independentBijection(self, bijectTo(base()), dims());
  }
};

class Independent final : public Repeated {
public:
  Independent(Constraint base, int64_t dims) : base_(std::move(base)), dims_(dims) {}

  Description describe() const override {
    return {"independent", {{"base", base_}, {"dims", dims_}}};
  }
  const Constraint &base() const override { return base_; }
  int64_t dims() const override { return dims_; }

private:
  Constraint base_;
  int64_t dims_;
};

class RealVector final : public Repeated {
public:
  Description describe() const override { return {"real_vector", {}}; }
  const Constraint &base() const override { return real; }
  int64_t dims() const override { return 1; }
};

constinit const RealVector realVectorRule;
constinit const Fixed simplexRule("simplex", "nonnegative with sum 1", 1, isSimplex,
                                  simplexBijection);
constinit const Fixed orderedRule("ordered", "strictly increasing", 1, isOrdered, orderedBijection);
constinit const Fixed positiveOrderedRule("positive_ordered", "positive and strictly increasing", 1,
                                          isPositiveOrdered, positiveOrderedBijection);
constinit const Fixed lowerCholeskyRule("lower_cholesky",
                                        "lower triangular with a positive diagonal", 2,
                                        isLowerCholesky, lowerCholeskyBijection);
constinit const Fixed corrCholeskyRule("corr_cholesky",
                                       "lower triangular with a positive diagonal and unit rows", 2,
                                       isCorrCholesky, corrCholeskyBijection);
constinit const Fixed positiveDefiniteRule("positive_definite", "symmetric and positive definite",
                                           2, isCovariance, positiveDefiniteBijection);
constinit const Fixed corrMatrixRule("corr_matrix",
                                     "symmetric and positive definite with a unit diagonal", 2,
                                     isCorrelation, corrMatrixBijection);

} // namespace

constinit const Constraint realVector(&realVectorRule);
constinit const Constraint simplex(&simplexRule);
constinit const Constraint ordered(&orderedRule);
constinit const Constraint positiveOrdered(&positiveOrderedRule);
constinit const Constraint lowerCholesky(&lowerCholeskyRule);
constinit const Constraint corrCholesky(&corrCholeskyRule);
constinit const Constraint positiveDefinite(&positiveDefiniteRule);
constinit const Constraint corrMatrix(&corrMatrixRule);

template <>
Constraint zeroSum(int64_t dims) {
  if (dims < 1)
    throw Error(ErrorKind::BadUsage,
                fmt::format("zeroSum: dims must be at least 1, but it is {}", dims));
  return Constraint(std::make_shared<ZeroSum>(dims));
}

Constraint independent(const Constraint &base, int64_t dims) {
  if (dims < 0)
    throw Error(ErrorKind::BadUsage,
                fmt::format("independent: dims must not be negative, but it is {}", dims));
  if (dims == 0)
    return base;
  const Constraint core = coreOf(base);
  return Constraint(
      std::make_shared<Independent>(core, base.eventRank() - core.eventRank() + dims));
}

Constraint detail::coreOf(const Constraint &constraint) {
  const auto *repeated = dynamic_cast<const Repeated *>(&constraint.rule());
  return repeated ? repeated->base() : constraint;
}

Shape detail::parameterShapeOf(const Constraint &constraint) {
  const Constraint core = coreOf(constraint);
  Shape shape;
  if (core.eventRank() == 0)
    for (const Argument &argument : core.describe().arguments)
      if (const auto *bound = std::get_if<Tensor>(&argument.value))
        shape = broadcastShapes(shape, bound->shape());
  return shape;
}

Tensor detail::isPositiveDefinite(const Tensor &matrix, const Tensor &factor) {
  // Asymmetry is measured on the scale of a correlation, so that the units do not matter.
  const Tensor scale = sqrt(diagonal(matrix));
  const Tensor allowed = unsqueeze(tolerance * scale, -1) * unsqueeze(scale, -2);
  return allOfLast(abs(matrix - transpose(matrix)) <= allowed, 2) & all(diagonal(factor) > 0.0, -1);
}

} // namespace ppl
