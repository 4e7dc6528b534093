// A finite mixture, with the component summed out.

#include "Distributions/Axes.h"
#include "Distributions/Families/Wrappers.h"
#include "Distributions/Guards.h"
#include "Distributions/LogSpace.h"
#include "Distributions/Supports/Constraints.h"
#include "Tensor/Graph/Node.h"
#include "ppl/Distributions/Families.h"

#include <fmt/format.h>

#include <algorithm>

namespace ppl {

using namespace detail;

namespace {

/// The `probs` or `logits` of a Categorical, which may have been expanded.
Argument weightsOf(const Distribution &mixture) {
  const Description description = mixture.describe();
  if (description.name == "Expanded")
    return weightsOf(std::get<Distribution>(description.arguments[0].value));
  if (description.name != "Categorical")
    throw Error(ErrorKind::BadUsage,
                fmt::format("MixtureSameFamily: mixture_distribution must be a Categorical, but it "
                            "is {}",
                            mixture.name()));
  return description.arguments[0];
}

bool hasArrayBounds(const Description &constraint) {
  return std::ranges::any_of(constraint.arguments, [](const Argument &argument) {
    const auto *bound = std::get_if<Tensor>(&argument.value);
    return bound && bound->rank() > 0;
  });
}

class MixtureFamily final : public Composite {
public:
  MixtureFamily(Shape batch, Distribution mixture, const Distribution &components, Argument weights)
      : Composite(std::move(batch), components.eventShape(), components),
        mixture_(std::move(mixture)), components_(components),
        weights_(std::get<Tensor>(std::move(weights.value))), isLogits_(weights.name == "logits"),
        support_(independent(hull(), components.eventRank() - core().eventRank())) {}

  std::string_view name() const override { return "MixtureSameFamily"; }
  Description describe() const override {
    return {"MixtureSameFamily",
            {{"mixture_distribution", mixture_}, {"component_distribution", components_}}};
  }
  Constraint support() const override { return support_; }
  DType dtype() const override { return components_.dtype(); }
  std::vector<Requirement> requirements() const override {
    // Other components would hide one whose density is -inf.
    return concatenate(mixture_.family().requirements(),
                       alwaysTested(intoEvent(components_.family().requirements(), 1)));
  }
  Tensor logDensity(const Tensor &x) const override {
    return logAverage(logDensityAnywhere(components_, unsqueeze(x, axis())));
  }
  Tensor logTail(const Tensor &x, Tail tail) const override {
    return logAverage(logTailAnywhere(components_, unsqueeze(x, -1), tail));
  }
  Tensor draw(const Shape &batch) const override {
    const Size count = weights_.size(-1);
    const Tensor chosen = unsqueeze(mixture_.family().draw(batch), -1) == arange(count);
    const Tensor all = components_.family().draw(batch + Shape{count});
    return cast(sum(where(withTrailingAxes(chosen, eventShape().rank()), all, 0), axis()), dtype());
  }

private:
  /// The axis of the components, in a draw from all of them.
  int64_t axis() const { return -1 - eventShape().rank(); }
  Constraint core() const { return coreOf(components_.support()); }

  Tensor logAverage(const Tensor &logs) const {
    if (isLogits_)
      return logsumexp(where(logs == -infinity, -infinity, logs) + logSoftmax(weights_), -1);
    return logWeightedSum(weights_, logs) - log(sum(weights_, -1));
  }

  /// The least set of its kind that holds the support of every component.
  Constraint hull() const {
    const Description description = core().describe();
    if (!hasArrayBounds(description))
      return core();
    auto outermost = [&](const Tensor &bound, int sign) {
      if (!bound.defined() || bound.rank() < -axis())
        return bound;
      return sign > 0 ? max(bound, axis()) : min(bound, axis());
    };
    if (std::optional<Bounds> bounds = boundsOf(core())) {
      bounds->lower = outermost(bounds->lower, -1);
      bounds->upper = outermost(bounds->upper, 1);
      return rangeOf(*bounds);
    }
    if (description.name == "integer_interval")
      return integerInterval(outermost(std::get<Tensor>(description.arguments[0].value), -1),
                             outermost(std::get<Tensor>(description.arguments[1].value), 1));
    throw Error(ErrorKind::Unsupported,
                fmt::format("MixtureSameFamily: the support {} of {} must have scalar parameters",
                            description.name, withoutWrappers(components_).name()));
  }

  Distribution mixture_;
  Distribution components_;
  Tensor weights_;
  bool isLogits_;
  Constraint support_;
};

std::shared_ptr<const Family> makeMixture(const Distribution &mixture,
                                          const Distribution &components) {
  Argument weights = weightsOf(mixture);
  const Shape count = std::get<Tensor>(weights.value).shape().last(1);
  const Shape &inner = components.batchShape();
  std::optional<Shape> batch;
  if (!inner.empty() && compatible(inner.last(1), count))
    batch = tryBroadcast(mixture.batchShape(), inner.dropLast(1));
  if (!batch)
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("MixtureSameFamily: the batch shape {} of the components must end in "
                            "the number of weights, {}, and its other axes broadcast against {}",
                            inner.str(), describe(count[0]), mixture.batchShape().str()));
  return std::make_shared<MixtureFamily>(*std::move(batch), mixture, components,
                                         std::move(weights));
}

} // namespace

MixtureSameFamily::MixtureSameFamily(const Distribution &mixtureDistribution,
                                     const Distribution &componentDistribution)
    : Distribution(makeMixture(mixtureDistribution, componentDistribution)) {}

} // namespace ppl
