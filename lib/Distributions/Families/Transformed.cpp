// The laws of functions of a draw.

#include "Distributions/Axes.h"
#include "Distributions/Families/Wrappers.h"
#include "Distributions/Guards.h"
#include "Distributions/LogSpace.h"
#include "Distributions/Supports/Constraints.h"
#include "Tensor/Graph/Node.h"
#include "ppl/Distributions/Families.h"

#include <fmt/format.h>

namespace ppl {

using namespace detail;

namespace {

class Transformed final : public Wrapper {
public:
  Transformed(const Distribution &base, Transform transform, const Shape &shape, int64_t eventRank)
      : Wrapper(base, shape.dropLast(eventRank), shape.last(eventRank)),
        transform_(std::move(transform)) {}

  std::string_view name() const override { return "Transformed"; }
  Description describe() const override {
    return {"Transformed", {{"base", base()}, {"transform", transform_}}};
  }
  Constraint support() const override {
    const Constraint domain = coreOf(base().support());
    const int64_t spare = transform_.domainEventRank() - domain.eventRank();
    return independent(spare < 0 ? transform_.codomain()
                                 : transform_.rule().image(independent(domain, spare)),
                       outerDims());
  }
  DType dtype() const override { return DType::Real; }
  std::vector<Requirement> requirements() const override {
    return concatenate(Wrapper::requirements(),
                       intoEvent(transform_.rule().requirements(), outerDims()));
  }
  Tensor logDensity(const Tensor &y) const override {
    const Tensor x = preimage(y);
    const Tensor density =
        base().logDensity(x) - sumOfLast(transform_.logDetJacobian(x), outerDims());
    return preimageIsInBase() ? density
                              : guarded(conjunction(base().valueRequirements(x)), density);
  }
  Tensor logTail(const Tensor &y, Tail tail) const override {
    const Tensor x = transform_.inverse(y);
    return ofBaseTail(tail, [&](Tail side) { return logTailAnywhere(base(), x, side); });
  }
  Tensor quantile(const Tensor &p, Tail tail) const override {
    return transform_.forward(
        ofBaseTail(tail, [&](Tail side) { return base().family().quantile(p, side); }));
  }
  Tensor draw(const Shape &batch) const override {
    return transform_.forward(Wrapper::draw(batch));
  }
  std::optional<Tensor> point() const override {
    const std::optional<Tensor> x = base().point();
    return x ? std::optional(transform_.forward(*x)) : std::nullopt;
  }

private:
  /// The number of event axes along which the transform repeats.
  int64_t outerDims() const { return base().eventRank() - transform_.domainEventRank(); }

  /// Calls `function` on the base's tail that maps to `tail`: the opposite one if it decreases.
  template <class Function>
  Tensor ofBaseTail(Tail tail, const Function &function) const {
    const Tensor increases = transform_.rule().increases();
    if (isAlwaysTrue(increases))
      return function(tail);
    return where(increases, function(tail), function(opposite(tail)));
  }

  Tensor preimage(const Tensor &y) const {
    const Tensor x = transform_.inverse(y);
    const std::optional<Tensor> point = base().point();
    if (!point)
      return x;
    // Use the base's point itself where y is its image, since a round trip could miss it.
    const Tensor hit = allOfLast(y == transform_.forward(*point), transform_.codomainEventRank());
    return where(withTrailingAxes(hit, transform_.domainEventRank()), *point, x);
  }

  /// Whether every value in the support is sure to come from one in the base's. On the edge of a
  /// closed codomain, the preimage is infinite.
  bool preimageIsInBase() const {
    const Constraint codomain = coreOf(transform_.codomain());
    return isUnconstrained(base().support()) &&
           (sameRule(codomain, real) || sameRule(codomain, positive));
  }

  Transform transform_;
};

class Folded final : public Wrapper {
public:
  explicit Folded(const Distribution &base) : Wrapper(base, base.batchShape(), {}) {}

  std::string_view name() const override { return "Folded"; }
  Description describe() const override { return {"Folded", {{"base", base()}}}; }
  Constraint support() const override {
    const std::optional<Bounds> bounds = boundsOf(base().support());
    if (!bounds || (!bounds->lower.defined() && !bounds->upper.defined()))
      return nonnegative;
    const Tensor lower = bounds->lower.defined() ? bounds->lower : -infinity;
    const Tensor upper = bounds->upper.defined() ? bounds->upper : infinity;
    const Tensor nearest = maximum(maximum(lower, -upper), 0.0);
    if (!bounds->lower.defined() || !bounds->upper.defined())
      return greaterThanEq(nearest);
    return rangeOf({nearest, maximum(-lower, upper), false, bounds->mayBeInfinite});
  }
  Tensor logDensity(const Tensor &y) const override {
    return logaddexp(logDensityAnywhere(base(), y), logDensityAnywhere(base(), -y));
  }
  Tensor logTail(const Tensor &y, Tail tail) const override {
    return tail == Tail::Lower ? logMassBetween(base(), -y, y)
                               : logaddexp(logTailAnywhere(base(), -y, Tail::Lower),
                                           logTailAnywhere(base(), y, Tail::Upper));
  }
  Tensor draw(const Shape &batch) const override { return abs(Wrapper::draw(batch)); }
  std::optional<Tensor> point() const override {
    const std::optional<Tensor> x = base().point();
    return x ? std::optional(abs(*x)) : std::nullopt;
  }
};

void checkContinuous(std::string_view caller, const Distribution &base) {
  const bool isDiscrete = base.support().isDiscrete();
  if (isDiscrete || hasAtoms(base.support()))
    throw Error(ErrorKind::Unsupported,
                fmt::format("{} needs a continuous base, but {} is {}discrete; apply the function "
                            "to its draw instead",
                            caller, withoutWrappers(base).name(), isDiscrete ? "" : "partly "));
}

Distribution transformed(const Distribution &given, const Transform &transform) {
  checkContinuous("TransformedDistribution", given);
  const Distribution base = withEventRank(given, transform.domainEventRank(), transform.codomain());
  const Shape shape = transform.forwardShape(base.shape());
  if (!compatible(transform.inverseShape(shape).last(base.eventRank()), base.eventShape()))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("TransformedDistribution: the transform would widen the event shape {} "
                            "of {}, giving draws of shape {}",
                            base.eventShape().str(), withoutWrappers(base).name(), shape.str()));
  const int64_t eventRank =
      base.eventRank() - transform.domainEventRank() + transform.codomainEventRank();
  return Distribution(std::make_shared<Transformed>(base, transform, shape, eventRank));
}

Distribution transformed(Distribution base, const std::vector<Transform> &transforms) {
  for (const Transform &transform : transforms)
    base = transformed(base, transform);
  return base;
}

std::shared_ptr<const Family> folded(const Distribution &base) {
  checkContinuous("FoldedDistribution", base);
  if (base.eventRank() > 0)
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("FoldedDistribution needs scalar events, but the event shape is {}; "
                            "call toEvent() after folding",
                            base.eventShape().str()));
  return std::make_shared<Folded>(base);
}

} // namespace

TransformedDistribution::TransformedDistribution(const Distribution &base,
                                                 const Transform &transform)
    : Distribution(transformed(base, transform)) {}

TransformedDistribution::TransformedDistribution(const Distribution &base,
                                                 const std::vector<Transform> &transforms)
    : Distribution(transformed(base, transforms)) {}

FoldedDistribution::FoldedDistribution(const Distribution &base) : Distribution(folded(base)) {}

} // namespace ppl
