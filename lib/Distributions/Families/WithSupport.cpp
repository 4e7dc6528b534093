// withSupport(), and exact draws from a narrowed distribution.

#include "Distributions/Axes.h"
#include "Distributions/Families/Wrappers.h"
#include "Distributions/Guards.h"
#include "Distributions/Supports/Constraints.h"
#include "Tensor/Graph/Recording.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace ppl {

using namespace detail;

namespace {

/// Rejection gives up after this many rounds, or once it has drawn this many numbers and made the
/// least number of rounds.
constexpr int64_t leastRounds = 1'000;
constexpr int64_t mostRounds = 100'000;
constexpr int64_t mostNumbers = 20'000'000;

/// Sorts the last axis, with NaN last.
Tensor sorted(const Tensor &x) {
  std::vector<double> elements = x.toVector();
  const int64_t length = x.size(-1);
  for (auto row = elements.begin(); row != elements.end(); row += length)
    std::sort(row, std::partition(row, row + length, [](double e) { return !std::isnan(e); }));
  return tensor(std::span<const double>(elements), x.shape());
}

class WithSupport final : public Wrapper {
public:
  WithSupport(const Distribution &base, Constraint constraint)
      : Wrapper(base, base.batchShape(), base.eventShape()), constraint_(std::move(constraint)) {}

  std::string_view name() const override { return "WithSupport"; }
  Description describe() const override {
    return {"WithSupport", {{"base", base()}, {"support", constraint_}}};
  }
  Constraint support() const override {
    return independent(constraint_, eventShape().rank() - constraint_.eventRank());
  }
  std::vector<Requirement> valueRequirements(const Tensor &value) const override {
    const Constraint core = coreOf(constraint_);
    const Requirement narrowed{.constraint = core,
                               .eventRank = core.eventRank(),
                               .family = withoutWrappers(base()).name(),
                               .holds = core.check(value),
                               .innerRank = eventShape().rank() - core.eventRank(),
                               .value = value};
    return concatenate({excuseAsMasked(base(), narrowed)},
                       base().family().valueRequirements(value));
  }
  // The new support need not be a subset of the base's, so the value may lie outside the latter.
  Tensor logDensity(const Tensor &value) const override {
    return logDensityAnywhere(base(), value);
  }
  bool hasRsample() const override { return false; }

  Tensor draw(const Shape &batch) const override {
    const Constraint core = coreOf(constraint_);
    if (isExchangeable() && sameRule(core, ordered))
      return sorted(proposal(batch));
    if (isExchangeable() && sameRule(core, positiveOrdered))
      return sorted(drawByRejection(batch, positive));
    return drawByRejection(batch, core);
  }

private:
  /// Whether the elements along the last axis are independent, with one law.
  bool isExchangeable() const {
    const Distribution &part = withoutWrappers(base());
    return part.eventRank() == 0 &&
           (part.batchShape().empty() || part.batchShape()[-1].peek() == 1);
  }

  /// Draws from the base. Throws if the draw has no numbers yet, as while a model is compiled.
  Tensor proposal(const Shape &batch) const {
    Tensor x = Wrapper::draw(batch);
    if (!nodeOf(x).hasValue() || (Recording::current() && !isConstant(x)))
      throw Error(ErrorKind::Unsupported,
                  fmt::format("withSupport: compiled code cannot draw from a narrowed {}; use "
                              "TruncatedNormal or a TransformedDistribution",
                              withoutWrappers(base()).name()));
    return x;
  }

  /// Redraws each independent part of a draw until it is in the set. A part with NaN in it comes
  /// from invalid parameters under a mask, and stays.
  Tensor drawByRejection(const Shape &batch, const Constraint &set) const {
    const int64_t partRank = std::max(set.eventRank(), withoutWrappers(base()).eventRank());
    Tensor x = proposal(batch);
    const int64_t rounds =
        std::clamp(mostNumbers / std::max<int64_t>(x.numel(), 1), leastRounds, mostRounds);
    for (int64_t round = 0; round < rounds; ++round) {
      const Tensor accepted = valueOf(allOfLast(set.check(x), partRank - set.eventRank()) |
                                      !allOfLast(!isNan(x), partRank));
      if (isAlwaysTrue(accepted))
        return x;
      x = valueOf(where(withTrailingAxes(accepted, partRank), x, Wrapper::draw(batch)));
    }
    throw Error(ErrorKind::Unsupported,
                fmt::format("withSupport: in {} tries, no draw from {} was {}; give the site a "
                            "value, or a prior with more mass on that support",
                            rounds, withoutWrappers(base()).name(), set.phrase()));
  }

  Constraint constraint_;
};

} // namespace

Distribution Distribution::withSupport(const Constraint &constraint) const {
  const std::string_view familyName = withoutWrappers(*this).name();
  if (constraint.isDiscrete() != support().isDiscrete())
    throw Error(ErrorKind::BadUsage,
                fmt::format("withSupport: of {} and the support {}, only one is discrete",
                            familyName, constraint.name()));

  const Distribution base = withEventRank(*this, constraint.eventRank(), constraint);
  const Shape bounds = parameterShapeOf(constraint);
  const std::optional<Shape> whole = tryBroadcast(base.shape(), bounds);
  if (!whole || !compatible(whole->last(base.eventRank()), base.eventShape()))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("withSupport: bounds of shape {} do not fit draws from {} of shape {}",
                            bounds.str(), familyName, base.shape().str()));
  return Distribution(
      std::make_shared<WithSupport>(base.expand(whole->dropLast(base.eventRank())), constraint));
}

} // namespace ppl
