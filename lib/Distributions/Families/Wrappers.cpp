// expand(), toEvent() and mask().

#include "Distributions/Families/Wrappers.h"

#include "Distributions/Axes.h"
#include "Distributions/Guards.h"
#include "Distributions/Supports/Constraints.h"
#include "Tensor/Graph/Node.h"
#include "Tensor/Limits.h"

#include <fmt/format.h>

namespace ppl {

using namespace detail;

namespace {

/// A wrapper that leaves the values and their law as they are.
class Transparent : public Wrapper {
public:
  using Wrapper::Wrapper;

  std::vector<Requirement> valueRequirements(const Tensor &value) const override {
    return base().family().valueRequirements(value);
  }
  bool hasEnumerateSupport() const override { return base().hasEnumerateSupport(); }
  Tensor supportValues() const override { return base().family().supportValues(); }
  std::optional<Tensor> point() const final { return base().family().point(); }
  Tensor logTail(const Tensor &value, Tail tail) const final {
    return base().family().logTail(value, tail);
  }
  Tensor quantile(const Tensor &probability, Tail tail) const final {
    return base().family().quantile(probability, tail);
  }
};

class Expanded final : public Transparent {
public:
  Expanded(const Distribution &base, const Shape &batch)
      : Transparent(base, batch, base.eventShape()) {}

  std::string_view name() const override { return "Expanded"; }
  Description describe() const override {
    return {"Expanded", {{"base", base()}, {"batch_shape", batchShape()}}};
  }
  Tensor logDensity(const Tensor &value) const override {
    return base().family().logDensity(value);
  }
};

class Independent final : public Transparent {
public:
  Independent(const Distribution &base, int64_t dims)
      : Transparent(base, base.batchShape().dropLast(dims),
                    base.batchShape().last(dims) + base.eventShape()),
        dims_(dims) {}

  int64_t dims() const { return dims_; }

  std::string_view name() const override { return "Independent"; }
  Description describe() const override {
    return {"Independent", {{"base", base()}, {"dims", dims_}}};
  }
  Constraint support() const override { return independent(base().support(), dims_); }
  std::vector<Requirement> requirements() const override {
    return intoEvent(Transparent::requirements(), dims_);
  }
  std::vector<Requirement> valueRequirements(const Tensor &value) const override {
    return intoEvent(Transparent::valueRequirements(value), dims_);
  }
  Tensor logDensity(const Tensor &value) const override {
    return sumOfLast(base().logDensity(value), dims_);
  }
  Tensor draw(const Shape &batch) const override {
    return Transparent::draw(batch + eventShape().first(dims_));
  }
  bool hasEnumerateSupport() const override { return false; }
  Tensor supportValues() const override {
    throw Error(ErrorKind::Unsupported,
                "the support of a distribution made with toEvent() cannot be enumerated; "
                "use a plate for those axes");
  }

private:
  int64_t dims_;
};

class Masked final : public Transparent {
public:
  Masked(const Distribution &base, Shape batch, const Tensor &mask)
      : Transparent(base, std::move(batch), base.eventShape()), mask_(mask),
        hidesAll_(isConstant(mask) && isAlwaysTrue(!mask)) {}

  const Tensor &mask() const { return mask_; }

  std::string_view name() const override { return "Masked"; }
  Description describe() const override { return {"Masked", {{"base", base()}, {"mask", mask_}}}; }
  std::vector<Requirement> requirements() const override {
    return hidesAll_ ? std::vector<Requirement>() : excuse(Transparent::requirements(), mask_);
  }
  std::vector<Requirement> valueRequirements(const Tensor &value) const override {
    return hidesAll_ ? std::vector<Requirement>()
                     : excuse(Transparent::valueRequirements(value), mask_);
  }
  Tensor logDensity(const Tensor &value) const override {
    return hidesAll_ ? Tensor(0.0) : where(mask_, base().family().logDensity(value), 0.0);
  }

private:
  Tensor mask_;
  bool hidesAll_;
};

template <class F>
const F *as(const Distribution &distribution) {
  return dynamic_cast<const F *>(&distribution.family());
}

/// Moves `dims` axes that toEvent() put into the event back to the batch.
Distribution fromEvent(const Distribution &distribution, int64_t dims) {
  if (const auto *expanded = as<Expanded>(distribution)) {
    const Distribution base = fromEvent(expanded->base(), dims);
    return base.expand(distribution.batchShape() + distribution.eventShape().first(dims));
  }
  const auto *independent = as<Independent>(distribution);
  if (!independent)
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("toEvent: the event shape {} of {} has no axes to give back",
                            distribution.eventShape().str(), distribution.name()));
  return independent->base().toEvent(independent->dims() - dims);
}

} // namespace

Composite::Composite(Shape batchShape, Shape eventShape, const Distribution &first,
                     const Distribution &second)
    : Family(std::move(batchShape), std::move(eventShape)) {
  for (const Distribution *part : {&first, &second})
    if (part->defined()) {
      const auto *composite = as<Composite>(*part);
      parts_ += composite ? composite->parts_ : 1;
    }
  limits::parts.enforce(parts_);
}

Distribution Distribution::expand(const Shape &batch) const {
  if (identical(batchShape(), batch))
    return *this;
  checkSizes(batch);
  if (!broadcastsTo(batchShape(), batch))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("{}: the batch shape {} cannot be expanded to {}",
                            withoutWrappers(*this).name(), batchShape().str(), batch.str()));
  const auto *expanded = as<Expanded>(*this);
  return Distribution(std::make_shared<Expanded>(expanded ? expanded->base() : *this, batch));
}

Distribution Distribution::expandBy(const Shape &sampleShape) const {
  return expand(sampleShape + batchShape());
}

Distribution Distribution::toEvent(std::optional<int64_t> dims) const {
  const int64_t count = dims.value_or(batchShape().rank());
  if (count > batchShape().rank() || count < -eventRank())
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("{}: toEvent({}) does not fit the batch shape {} and event shape {}",
                            withoutWrappers(*this).name(), count, batchShape().str(),
                            eventShape().str()));
  if (count <= 0)
    return count == 0 ? *this : fromEvent(*this, -count);
  if (const auto *independent = as<Independent>(*this))
    return independent->base().toEvent(independent->dims() + count);
  return Distribution(std::make_shared<Independent>(*this, count));
}

Distribution Distribution::mask(const Operand &mask) const {
  LocationScope scope(mask);
  std::optional<Shape> batch = tryBroadcast(batchShape(), mask.shape());
  if (!batch)
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("{}: a mask of shape {} does not broadcast against the batch shape {}",
                            withoutWrappers(*this).name(), mask.shape().str(), batchShape().str()));
  return Distribution(std::make_shared<Masked>(*this, *std::move(batch), asBool(mask)));
}

static Shape batchOfScalars(std::string_view wrapper, const Distribution &base,
                            std::initializer_list<Tensor> parameters) {
  if (base.eventRank() > 0)
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("{} needs scalar events, but the event shape is {}; call toEvent() on "
                            "the result",
                            wrapper, base.eventShape().str()));
  if (const auto *expanded = as<Expanded>(base); as<Masked>(expanded ? expanded->base() : base))
    throw Error(ErrorKind::Unsupported,
                fmt::format("the base of {} is masked; call mask() on the result", wrapper));
  Shape batch = base.batchShape();
  for (const Tensor &parameter : parameters) {
    std::optional<Shape> wider =
        parameter.defined() ? tryBroadcast(batch, parameter.shape()) : batch;
    if (!wider)
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("{}: a parameter of shape {} does not broadcast against the batch "
                              "shape {}",
                              wrapper, parameter.shape().str(), batch.str()));
    batch = *std::move(wider);
  }
  return batch;
}

ScalarWrapper::ScalarWrapper(std::string_view name, const Distribution &base,
                             std::initializer_list<Tensor> parameters)
    : Wrapper(base, batchOfScalars(name, base, parameters), {}), name_(name) {}

std::vector<Requirement> ScalarWrapper::requirements() const {
  return alwaysTested(Wrapper::requirements());
}

bool ScalarWrapper::hasEnumerateSupport() const {
  const Constraint own = support();
  if (!own.isDiscrete())
    return false;
  const Bounds bounds = extentOf(own);
  return literalOf(bounds.lower) != -infinity && literalOf(bounds.upper) != infinity;
}

Tensor ScalarWrapper::supportValues() const {
  if (!hasEnumerateSupport())
    return Wrapper::supportValues();
  const Bounds bounds = extentOf(support());
  const Tensor least = min(bounds.lower);
  return cast(least + arange(Size(max(bounds.upper) - least + 1.0)), dtype());
}

Requirement ScalarWrapper::require(std::string_view parameter, const Tensor &value,
                                   std::string_view expectation, Tensor holds) const {
  return {.expectation = expectation,
          .family = name_,
          .holds = std::move(holds),
          .parameter = parameter,
          .value = value};
}

std::vector<Requirement> detail::alwaysTested(std::vector<Requirement> requirements) {
  for (Requirement &requirement : requirements)
    requirement.onlyNan = false;
  return requirements;
}

const Distribution &detail::withoutWrappers(const Distribution &distribution) {
  const Distribution *inner = &distribution;
  while (const auto *wrapper = as<Transparent>(*inner))
    inner = &wrapper->base();
  return *inner;
}

Distribution detail::withoutMasks(const Distribution &distribution) {
  if (!as<Masked>(distribution) && !as<Expanded>(distribution))
    return distribution;
  return withoutMasks(as<Wrapper>(distribution)->base()).expand(distribution.batchShape());
}

Requirement detail::excuseAsMasked(const Distribution &distribution, Requirement requirement) {
  for (const auto *layer = as<Transparent>(distribution); layer;
       layer = as<Transparent>(layer->base())) {
    const auto *masked = dynamic_cast<const Masked *>(layer);
    if (!masked)
      continue;
    // Counted from the end of a value, `holds` stops eventRank axes short, and the mask stops short
    // by the event of its own layer.
    const int64_t gap = masked->eventShape().rank() - requirement.eventRank;
    const Tensor hidden = !masked->mask();
    requirement.holds =
        requirement.holds | (gap >= 0 ? withTrailingAxes(hidden, gap) : allOfLast(hidden, -gap));
  }
  return requirement;
}

Distribution detail::withEventRank(const Distribution &distribution, int64_t eventRank,
                                   const Constraint &purpose) {
  const int64_t missing = eventRank - distribution.eventRank();
  if (missing > distribution.batchShape().rank())
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("{} needs {} or more axes, but a draw from {} has shape {}; "
                            "expand() the distribution first",
                            purpose.name(), eventRank, withoutWrappers(distribution).name(),
                            distribution.shape().str()));
  return missing > 0 ? distribution.toEvent(missing) : distribution;
}

} // namespace ppl
