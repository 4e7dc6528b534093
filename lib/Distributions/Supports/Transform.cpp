// The Transform handle, and the elementwise transforms.

#include "Distributions/Axes.h"
#include "Distributions/Supports/Bijections.h"
#include "Tensor/Graph/Node.h"

#include <fmt/format.h>

namespace ppl {

using namespace detail;

namespace {

/// The shape of an elementwise result, given that of the transform's parameters.
Shape widen(const Shape &shape, const Shape &parameters) {
  if (auto result = tryBroadcast(shape, parameters))
    return *std::move(result);
  throw Error(ErrorKind::ShapeMismatch,
              fmt::format("a transform with parameters of shape {} does not fit the shape {}",
                          parameters.str(), shape.str()));
}

/// A transform whose parameters broadcast against its input.
template <class Base>
class Broadcasting : public Base {
public:
  template <class... Arguments>
  explicit Broadcasting(Shape parameters, const Arguments &...arguments)
      : Base(arguments...), parameters_(std::move(parameters)) {}

  Shape forwardShape(const Shape &shape) const final { return widen(shape, parameters_); }
  Shape inverseShape(const Shape &shape) const final { return widen(shape, parameters_); }

private:
  Shape parameters_;
};

/// log σ'(x)
Tensor logSigmoidSlope(const Tensor &x) { return -softplus(x) - softplus(-x); }

class Affine final : public Broadcasting<TransformRule> {
public:
  Affine(Shape shape, Tensor loc, Tensor scale)
      : Broadcasting(std::move(shape)), loc_(std::move(loc)), scale_(std::move(scale)) {}

  Description describe() const override {
    return {"AffineTransform", {{"loc", loc_}, {"scale", scale_}}};
  }
  Tensor forward(const Tensor &x) const override { return loc_ + scale_ * x; }
  Tensor inverse(const Tensor &y) const override { return (y - loc_) / scale_; }
  Tensor logDetJacobian(const Tensor &) const override { return log(abs(scale_)); }
  Constraint codomain() const override { return real; }
  Tensor increases() const override { return scale_ > 0.0; }

  Constraint image(const Constraint &domain) const override {
    if (auto line = halfLineOf(domain)) {
      const Tensor bound = forward(line->bound), direction = line->direction * sign(scale_);
      if (isAlwaysTrue(direction > 0.0))
        return rangeOf({.lower = bound, .open = line->open});
      if (isAlwaysTrue(direction < 0.0))
        return rangeOf({.upper = bound, .open = line->open});
      return halfLine(bound, direction);
    }
    const std::optional<Bounds> bounds = boundsOf(domain);
    if (!bounds || !bounds->lower.defined())
      return real;
    const Tensor a = forward(bounds->lower), b = forward(bounds->upper);
    return rangeOf({minimum(a, b), maximum(a, b), false, bounds->mayBeInfinite});
  }

  std::vector<Requirement> requirements() const override {
    return {{.expectation = "a number",
             .family = "AffineTransform",
             .holds = !isNan(loc_),
             .onlyNan = true,
             .parameter = "loc",
             .value = loc_},
            {.expectation = "a number other than zero",
             .family = "AffineTransform",
             .holds = abs(scale_) > 0.0,
             .parameter = "scale",
             .value = scale_}};
  }

private:
  Tensor loc_;
  Tensor scale_;
};

/// An increasing map of the reals onto a range.
class Increasing : public TransformRule {
public:
  Constraint image(const Constraint &domain) const final {
    const Bounds limits = boundsOf(codomain()).value();
    if (const std::optional<Bounds> bounds = boundsOf(domain)) {
      const auto &[lower, upper, open, mayBeInfinite] = *bounds;
      if (lower.defined() || upper.defined())
        return rangeOf({lower.defined() ? forward(lower) : limits.lower,
                        upper.defined() ? forward(upper) : limits.upper, open, mayBeInfinite});
    }
    return codomain();
  }
};

class Exp final : public Increasing {
public:
  Description describe() const override { return {"ExpTransform", {}}; }
  Tensor forward(const Tensor &x) const override { return exp(x); }
  Tensor inverse(const Tensor &y) const override { return log(y); }
  Tensor logDetJacobian(const Tensor &x) const override { return x; }
  Constraint codomain() const override { return positive; }
};

class Sigmoid final : public Increasing {
public:
  Description describe() const override { return {"SigmoidTransform", {}}; }
  Tensor forward(const Tensor &x) const override { return sigmoid(x); }
  Tensor inverse(const Tensor &y) const override { return logit(y); }
  Tensor logDetJacobian(const Tensor &x) const override { return logSigmoidSlope(x); }
  Constraint codomain() const override { return unitInterval; }
};

class Identity final : public Bijection {
public:
  using Bijection::Bijection;

  Tensor forward(const Tensor &x) const override { return x; }
  Tensor inverse(const Tensor &y) const override { return y; }
  Tensor logDetJacobian(const Tensor &) const override { return 0.0; }
  Constraint image(const Constraint &domain) const override { return domain; }
};

/// bound ± exp(x)
class OntoHalfLine final : public Broadcasting<Bijection> {
public:
  OntoHalfLine(const Constraint &codomain, const Tensor &bound, const Tensor &direction)
      : Broadcasting(widen(bound.shape(), direction.shape()), codomain), bound_(bound),
        sign_(where(direction > 0.0, 1.0, -1.0)) {}

  Tensor forward(const Tensor &x) const override { return bound_ + sign_ * exp(x); }
  Tensor inverse(const Tensor &y) const override { return log(sign_ * (y - bound_)); }
  Tensor logDetJacobian(const Tensor &x) const override { return x; }
  Tensor increases() const override { return sign_ > 0.0; }

private:
  Tensor bound_;
  Tensor sign_;
};

/// lower + (upper - lower) σ(x)
class OntoInterval : public Broadcasting<Bijection> {
public:
  OntoInterval(const Constraint &codomain, const Tensor &lower, const Tensor &upper)
      : Broadcasting(widen(lower.shape(), upper.shape()), codomain), lower_(lower), upper_(upper) {}

  Tensor forward(const Tensor &x) const override {
    // Measuring from the nearer bound keeps the result accurate there, and never beyond it.
    const Tensor width = upper_ - lower_;
    return where(x > 0.0, upper_ - width * sigmoid(-x), lower_ + width * sigmoid(x));
  }
  Tensor inverse(const Tensor &y) const override { return log(y - lower_) - log(upper_ - y); }
  Tensor logDetJacobian(const Tensor &x) const override {
    return log(upper_ - lower_) + logSigmoidSlope(x);
  }

protected:
  const Tensor &lower() const { return lower_; }
  const Tensor &upper() const { return upper_; }

private:
  Tensor lower_;
  Tensor upper_;
};

/// A bijection onto a range whose bounds may be infinite, with the map chosen for each element.
class OntoAnyRange final : public OntoInterval {
public:
  using OntoInterval::OntoInterval;

  Tensor forward(const Tensor &x) const override {
    return choose(OntoInterval::forward(x), lower() + exp(x), upper() - exp(x), x);
  }
  Tensor inverse(const Tensor &y) const override {
    return choose(OntoInterval::inverse(y), log(y - lower()), log(upper() - y), y);
  }
  Tensor logDetJacobian(const Tensor &x) const override {
    return choose(OntoInterval::logDetJacobian(x), x, x, 0.0);
  }

private:
  Tensor choose(const Tensor &both, const Tensor &onlyLower, const Tensor &onlyUpper,
                const Tensor &neither) const {
    const Tensor hasUpper = isFinite(upper());
    return where(isFinite(lower()), where(hasUpper, both, onlyLower),
                 where(hasUpper, onlyUpper, neither));
  }
};

class OntoIndependent final : public Bijection {
public:
  OntoIndependent(const Constraint &codomain, Transform base, int64_t dims)
      : Bijection(codomain), base_(std::move(base)), dims_(dims) {}

  Tensor forward(const Tensor &x) const override { return base_.forward(x); }
  Tensor inverse(const Tensor &y) const override { return base_.inverse(y); }
  Tensor logDetJacobian(const Tensor &x) const override {
    return sumOfLast(base_.logDetJacobian(x), dims_);
  }
  int64_t domainEventRank() const override { return base_.domainEventRank() + dims_; }
  Shape forwardShape(const Shape &shape) const override { return base_.forwardShape(shape); }
  Shape inverseShape(const Shape &shape) const override { return base_.inverseShape(shape); }

private:
  Transform base_;
  int64_t dims_;
};

std::shared_ptr<const TransformRule> makeAffine(const Operand &loc, const Operand &scale) {
  LocationScope scope(loc);
  std::optional<Shape> shape = tryBroadcast(loc.shape(), scale.shape());
  if (!shape)
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("AffineTransform: loc of shape {} and scale of shape {} do not "
                            "broadcast together",
                            loc.shape().str(), scale.shape().str()));
  return std::make_shared<Affine>(*std::move(shape), asReal(loc), asReal(scale));
}

void checkRank(const Transform &transform, const Shape &shape, int64_t eventRank) {
  if (shape.rank() < eventRank)
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("the transform onto {} needs {} or more axes, but the shape is {}",
                            transform.codomain().name(), eventRank, shape.str()));
}

} // namespace

Constraint TransformRule::image(const Constraint &) const { return codomain(); }
std::vector<Requirement> TransformRule::requirements() const { return {}; }
Tensor TransformRule::increases() const { return forward(1.0) >= forward(0.0); }

Transform::Transform(std::shared_ptr<const TransformRule> rule) : rule_(std::move(rule)) {
  if (!rule_)
    throw Error(ErrorKind::BadUsage, "a transform needs a rule");
}

Tensor Transform::forward(const Operand &x) const {
  LocationScope scope(x);
  const Shape shape = forwardShape(x.shape());
  return expand(rule_->forward(asReal(x)), shape);
}

Tensor Transform::inverse(const Operand &y) const {
  LocationScope scope(y);
  const Shape shape = inverseShape(y.shape());
  return expand(rule_->inverse(asReal(y)), shape);
}

Tensor Transform::logDetJacobian(const Operand &x) const {
  LocationScope scope(x);
  const Shape batch = forwardShape(x.shape()).dropLast(codomainEventRank());
  return expand(rule_->logDetJacobian(asReal(x)), batch);
}

Shape Transform::forwardShape(const Shape &shape) const {
  checkRank(*this, shape, domainEventRank());
  return rule_->forwardShape(shape);
}

Shape Transform::inverseShape(const Shape &shape) const {
  checkRank(*this, shape, codomainEventRank());
  return rule_->inverseShape(shape);
}

Description Transform::describe() const { return rule_->describe(); }

AffineTransform::AffineTransform(const Operand &loc, const Operand &scale)
    : Transform(makeAffine(loc, scale)) {}
ExpTransform::ExpTransform() : Transform(std::make_shared<Exp>()) {}
SigmoidTransform::SigmoidTransform() : Transform(std::make_shared<Sigmoid>()) {}

Transform bijectTo(const Constraint &constraint) { return constraint.rule().bijection(constraint); }

Transform detail::rangeBijection(const Constraint &range, const Bounds &bounds) {
  auto isSettled = [](const Tensor &bound) {
    return isAlwaysTrue(isFinite(bound)) || isAlwaysTrue(!isFinite(bound));
  };
  if (bounds.mayBeInfinite && bounds.lower.defined() && bounds.upper.defined() &&
      !(isSettled(bounds.lower) && isSettled(bounds.upper)))
    return Transform(std::make_shared<OntoAnyRange>(range, bounds.lower, bounds.upper));
  const bool hasLower = bounds.lower.defined() && !isAlwaysTrue(bounds.lower == -infinity);
  const bool hasUpper = bounds.upper.defined() && !isAlwaysTrue(bounds.upper == infinity);
  if (hasLower && hasUpper)
    return Transform(std::make_shared<OntoInterval>(range, bounds.lower, bounds.upper));
  if (hasLower)
    return halfLineBijection(range, bounds.lower, 1.0);
  if (hasUpper)
    return halfLineBijection(range, bounds.upper, -1.0);
  return Transform(std::make_shared<Identity>(range));
}

Transform detail::halfLineBijection(const Constraint &halfLine, const Tensor &bound,
                                    const Tensor &direction) {
  return Transform(std::make_shared<OntoHalfLine>(halfLine, bound, direction));
}

Transform detail::independentBijection(const Constraint &independent, const Transform &base,
                                       int64_t dims) {
  return Transform(std::make_shared<OntoIndependent>(independent, base, dims));
}

} // namespace ppl
