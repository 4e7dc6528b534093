// Families of correlation matrices, and of normal arrays.

#include "Distributions/Families/Parametric.h"
#include "Distributions/Noise.h"
#include "Tensor/Primitives/PositiveDefinite.h"
#include "ppl/Distributions/Families.h"

#include <fmt/format.h>

namespace ppl {

using namespace detail;

namespace {

/// The rows of the factor are independent. Row i, counted from zero, is a point of the upper unit
/// hemisphere whose last coordinate squared is Beta(b_i, i / 2), with
/// b_i = concentration + (dim - 1 - i) / 2.
class LKJCholeskyFamily : public Parametric {
public:
  LKJCholeskyFamily(const Tensor &concentration, const Size &dim, std::string_view name)
      : Parametric(name, {{"concentration", domains::finitePositive, concentration}}, {dim, dim}) {
    if (dim.peek() < 1 && dim.peek() != Size::unknown)
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("{}: dim must be at least 1, but it is {}", name, dim.peek()));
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
    const Tensor rows = noise::bartlettFactor(betaShapes(arange(dim())), batch, eventShape());
    return rows / sqrt(sum(square(rows), -1, {.keepDims = true}));
  }

protected:
  const Size &dim() const { return eventShape()[0]; }

private:
  Tensor betaShapes(const Tensor &rows) const {
    return unsqueeze(parameter(0), -1) + 0.5 * (Tensor(dim() - 1) - rows);
  }
};

class LKJFamily final : public LKJCholeskyFamily {
public:
  using LKJCholeskyFamily::LKJCholeskyFamily;

  Constraint support() const override { return corrMatrix; }
  // The density of the identity is the same for the matrix and for its factor.
  Tensor logDensity(const Tensor &x) const override {
    return (parameter(0) - 1.0) * logDetOfFactor(cholesky(x)) +
           LKJCholeskyFamily::logDensity(eye(dim()));
  }
  // With a small concentration the matrix is often singular but for rounding. A few ulps less
  // correlation keep it in the support.
  Tensor draw(const Shape &batch) const override {
    const Tensor factor = LKJCholeskyFamily::draw(batch);
    return where(eye(dim()), 1.0,
                 (1.0 - 0x1p-50 * Tensor(dim())) * matmul(factor, transpose(factor)));
  }
};

class MatrixNormalFamily final : public Parametric {
public:
  MatrixNormalFamily(const Tensor &loc, const Tensor &rows, const Tensor &columns)
      : Parametric(familyName,
                   {{"loc", domains::number, loc, std::min<int64_t>(loc.rank(), 2)},
                    {"scale_tril_row", domains::choleskyFactor, rows, 2},
                    {"scale_tril_column", domains::choleskyFactor, columns, 2}},
                   sidesOf(familyName, "scale_tril_row", rows).last(1) +
                       sidesOf(familyName, "scale_tril_column", columns).last(1)) {
    if (!broadcastsTo(loc.shape().last(std::min<int64_t>(loc.rank(), 2)), eventShape()))
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("{}: loc of shape {} does not fit matrices of shape {}", familyName,
                              loc.shape().str(), eventShape().str()));
  }

  Constraint support() const override { return independent(real, 2); }
  Tensor logDensity(const Tensor &x) const override {
    const Tensor height = eventShape()[0], width = eventShape()[1];
    const Tensor z = solveTriangular(columns(), transpose(solveTriangular(rows(), x - loc())));
    return -0.5 * sum(square(z), {-2, -1}) -
           (0.5 * (width * logDetOfFactor(rows()) + height * logDetOfFactor(columns())) +
            height * width * logSqrtTwoPi);
  }
  bool hasRsample() const override { return true; }
  Tensor draw(const Shape &batch) const override {
    const Tensor z = noise::normal(batch + eventShape());
    return loc() + matmul(matmul(tril(rows()), z), transpose(tril(columns())));
  }

private:
  static constexpr std::string_view familyName = "MatrixNormal";

  const Tensor &loc() const { return parameter(0); }
  const Tensor &rows() const { return parameter(1); }
  const Tensor &columns() const { return parameter(2); }
};

class ZeroSumNormalFamily final : public Parametric {
public:
  ZeroSumNormalFamily(const Tensor &scale, const Shape &event)
      : Parametric("ZeroSumNormal", {{"scale", domains::finitePositive, scale}}, event),
        onto_(bijectTo(zeroSum(event.rank()))), free_(onto_.inverseShape(event)) {}

  Description describe() const override {
    Description description = Parametric::describe();
    description.arguments.push_back({"event_shape", eventShape()});
    return description;
  }
  Constraint support() const override { return onto_.codomain(); }
  Tensor logDensity(const Tensor &x) const override {
    Tensor count = 1.0;
    for (const Size &size : free_)
      count *= size;
    return -0.5 * sumOfLast(square(x), free_.rank()) / square(scale()) -
           count * (log(scale()) + logSqrtTwoPi);
  }
  bool hasRsample() const override { return true; }
  Tensor draw(const Shape &batch) const override {
    return withTrailingAxes(scale(), free_.rank()) * onto_.forward(noise::normal(batch + free_));
  }

private:
  const Tensor &scale() const { return parameter(0); }

  Transform onto_;
  Shape free_;
};

const Shape &withAxes(const Shape &event) {
  checkSizes(event);
  if (event.empty())
    throw Error(ErrorKind::ShapeMismatch, "ZeroSumNormal: the event shape needs at least one axis");
  return event;
}

} // namespace

LKJCholesky::LKJCholesky(const Size &dim, const Operand &concentration)
    : Distribution(makeFamily<LKJCholeskyFamily>(concentration, dim, "LKJCholesky")) {}
LKJ::LKJ(const Size &dim, const Operand &concentration)
    : Distribution(makeFamily<LKJFamily>(concentration, dim, "LKJ")) {}
MatrixNormal::MatrixNormal(const Operand &loc, const ScaleTril &rows, const ScaleTril &columns)
    : Distribution(makeFamily<MatrixNormalFamily>(loc, rows.value, columns.value)) {}
ZeroSumNormal::ZeroSumNormal(const Operand &scale, const Shape &eventShape)
    : Distribution(makeFamily<ZeroSumNormalFamily>(scale, withAxes(eventShape))) {}

} // namespace ppl
