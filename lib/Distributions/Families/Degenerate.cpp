// Families without a proper density: points, flat priors, factors and subsamples.

#include "Distributions/Families/Parametric.h"
#include "Distributions/Families/SiteFamilies.h"
#include "Distributions/Families/Wrappers.h"
#include "Distributions/Noise.h"
#include "Distributions/Supports/Constraints.h"
#include "ppl/Distributions/Families.h"

#include <fmt/format.h>

namespace ppl {

using namespace detail;

namespace {

class DeltaFamily final : public Parametric {
public:
  DeltaFamily(const Tensor &v, const DeltaOptions &options)
      : Parametric("Delta",
                   {{"v", domains::number, v, checked(options.eventDim)},
                    {"log_density", domains::number, options.logDensity}},
                   eventShapeOf("Delta", "v", v, checked(options.eventDim))),
        v_(v) {}

  Description describe() const override {
    return {"Delta",
            {{"v", v_}, {"log_density", parameter(1)}, {"event_dim", eventShape().rank()}}};
  }
  Constraint support() const override { return independent(real, eventShape().rank()); }
  DType dtype() const override { return v_.dtype(); }
  /// Unlike a member of `real`, the point may be infinite.
  std::vector<Requirement> valueRequirements(const Tensor &x) const override {
    return {{.expectation = "a number",
             .family = name(),
             .holds = !isNan(x),
             .innerRank = eventShape().rank(),
             .onlyNan = true,
             .value = x}};
  }
  Tensor logDensity(const Tensor &x) const override {
    return where(allOfLast(x == v_, eventShape().rank()), parameter(1), -infinity);
  }
  bool hasRsample() const override { return true; }
  Tensor draw(const Shape &batch) const override { return expand(v_, batch + eventShape()); }
  std::optional<Tensor> point() const override { return v_; }

private:
  static int64_t checked(int64_t eventDim) {
    if (eventDim < 0)
      throw Error(ErrorKind::BadUsage,
                  fmt::format("Delta: event_dim must not be negative, but it is {}", eventDim));
    return eventDim;
  }

  /// The point in its own dtype, whereas parameter(0) is cast to real.
  Tensor v_;
};

class ImproperUniformFamily final : public Family {
public:
  ImproperUniformFamily(const Constraint &support, const Shape &batch, const Shape &event)
      : Family(batch, event), support_(support) {
    checkSizes(batch + event);
    if (event.rank() < support.eventRank())
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("ImproperUniform: the support {} needs an event shape of {} or more "
                              "axes, as the third argument, but it is {}",
                              support.name(), support.eventRank(), event.str()));
  }

  std::string_view name() const override { return "ImproperUniform"; }
  Description describe() const override {
    return {"ImproperUniform",
            {{"support", support_}, {"batch_shape", batchShape()}, {"event_shape", eventShape()}}};
  }
  Constraint support() const override {
    return independent(support_, eventShape().rank() - support_.eventRank());
  }
  std::vector<Requirement> requirements() const override { return {}; }
  Tensor logDensity(const Tensor &) const override { return 0.0; }
  Tensor draw(const Shape &) const override {
    throw Error(ErrorKind::Unsupported,
                "ImproperUniform cannot be sampled; give its site a value, or a proper prior");
  }

private:
  Constraint support_;
};

/// The batch shape, widened by that of the bounds of the support.
Shape improperBatchShape(const Constraint &support, const Shape &batch, const Shape &event) {
  const Shape bounds = parameterShapeOf(support);
  const std::optional<Shape> whole = tryBroadcast(batch + event, bounds);
  if (!whole || !compatible(whole->last(event.rank()), event))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("ImproperUniform: bounds of shape {} do not fit the batch shape {} and "
                            "event shape {}",
                            bounds.str(), batch.str(), event.str()));
  return whole->dropLast(event.rank());
}

class UnitFamily final : public Parametric {
public:
  explicit UnitFamily(const Tensor &logFactor)
      : Parametric("Unit", {{"log_factor", domains::number, logFactor}}, {0}) {}

  Constraint support() const override { return realVector; }
  std::vector<Requirement> valueRequirements(const Tensor &) const override { return {}; }
  Tensor logDensity(const Tensor &) const override { return parameter(0); }
  bool hasRsample() const override { return true; }
  Tensor draw(const Shape &batch) const override { return zeros(batch + eventShape()); }
};

class SubsampleFamily final : public Family {
public:
  SubsampleFamily(const Size &size, const std::optional<Size> &subsampleSize)
      : Family({}, {subsampleSize ? lesser(size, *subsampleSize) : size}), size_(size),
        subsampleSize_(subsampleSize) {
    checkSizes({size, subsampleSize.value_or(size)});
  }

  std::string_view name() const override { return "Subsample"; }
  Description describe() const override {
    Description description{"Subsample", {sizeArgument("size", size_)}};
    if (subsampleSize_)
      description.arguments.push_back(sizeArgument("subsample_size", *subsampleSize_));
    return description;
  }
  Constraint support() const override { return independent(integerInterval(0, size_ - 1), 1); }
  DType dtype() const override { return DType::Int; }
  std::vector<Requirement> requirements() const override { return {}; }
  Tensor logDensity(const Tensor &) const override { return 0.0; }
  Tensor draw(const Shape &batch) const override {
    if (!subsampleSize_ || int64_t(*subsampleSize_) >= int64_t(size_))
      return expand(arange(size_), batch + eventShape());
    return noise::distinctIndices(size_, *subsampleSize_, batch);
  }
  std::optional<Tensor> point() const override {
    return subsampleSize_ ? std::nullopt : std::optional(arange(size_));
  }

private:
  static Size lesser(const Size &a, const Size &b) {
    if (!a.isSymbolic() && !b.isSymbolic())
      return std::min(a.peek(), b.peek());
    return minimum(a, b);
  }

  Size size_;
  std::optional<Size> subsampleSize_;
};

} // namespace

Delta::Delta(const Operand &v, const DeltaOptions &options)
    : Distribution(makeFamily<DeltaFamily>(v, options)) {}

ImproperUniform::ImproperUniform(const Constraint &support, const Shape &batchShape,
                                 const Shape &eventShape)
    : Distribution(std::make_shared<ImproperUniformFamily>(
          support, improperBatchShape(support, batchShape, eventShape), eventShape)) {}

Unit::Unit(const Operand &logFactor) : Distribution(makeFamily<UnitFamily>(logFactor)) {}

Subsample::Subsample(const Size &size, const std::optional<Size> &subsampleSize)
    : Distribution(std::make_shared<SubsampleFamily>(size, subsampleSize)) {}

bool detail::isSubsample(const Distribution &distribution) {
  return dynamic_cast<const SubsampleFamily *>(&withoutWrappers(distribution).family()) != nullptr;
}

} // namespace ppl
