// One of two distributions, element by element.

#include "Distributions/Axes.h"
#include "Distributions/Families/Wrappers.h"
#include "Distributions/Guards.h"
#include "Distributions/Supports/Constraints.h"
#include "Tensor/Failure.h"
#include "Tensor/Graph/Node.h"
#include "ppl/Distributions/Families.h"

#include <fmt/format.h>

namespace ppl {

using namespace detail;

namespace {

Tensor chooseBound(const Tensor &condition, const Tensor &a, const Tensor &b) {
  if (rawNode(a) == rawNode(b) || (isConstant(a) && isConstant(b) && sameValue(a, b)))
    return a;
  return where(condition, a, b);
}

/// The common support of two cores of supports, if they differ at most in their bounds.
std::optional<Constraint> chooseSupport(const Tensor &condition, const Constraint &a,
                                        const Constraint &b) {
  if (sameRule(a, b))
    return a;
  const std::optional<Bounds> first = boundsOf(a), second = boundsOf(b);
  if (first && second && first->lower.defined() == second->lower.defined() &&
      first->upper.defined() == second->upper.defined())
    return rangeOf({chooseBound(condition, first->lower, second->lower),
                    chooseBound(condition, first->upper, second->upper),
                    first->open && second->open, first->mayBeInfinite || second->mayBeInfinite});
  const Description x = a.describe(), y = b.describe();
  if (x.name != "integer_interval" || y.name != x.name)
    return {};
  auto bound = [&](size_t i) {
    return chooseBound(condition, std::get<Tensor>(x.arguments[i].value),
                       std::get<Tensor>(y.arguments[i].value));
  };
  return integerInterval(bound(0), bound(1));
}

/// Whether values are 0, 1, 2, ... Abstract ones come from a built-in family, and always are.
bool countsFromZero(const Tensor &values) {
  return values.rank() == 1 && !describeFailure(values == arange(values.size(0)), values);
}

class ChoiceFamily final : public Composite {
public:
  ChoiceFamily(Shape batch, Tensor condition, const Distribution &a, const Distribution &b)
      : Composite(std::move(batch), a.eventShape(), a, b), condition_(std::move(condition)), a_(a),
        b_(b), support_(commonSupport()) {}

  std::string_view name() const override { return "Choice"; }
  Description describe() const override {
    return {"Choice", {{"condition", condition_}, {"if_true", a_}, {"if_false", b_}}};
  }
  Constraint support() const override { return support_; }
  DType dtype() const override { return std::max(a_.dtype(), b_.dtype()); }
  bool hasRsample() const override { return a_.hasRsample() && b_.hasRsample(); }
  std::vector<Requirement> requirements() const override {
    return concatenate(excuse(a_.family().requirements(), condition_),
                       excuse(b_.family().requirements(), !condition_));
  }
  std::vector<Requirement> valueRequirements(const Tensor &value) const override {
    return concatenate(excuse(a_.family().valueRequirements(value), condition_),
                       excuse(b_.family().valueRequirements(value), !condition_));
  }
  Tensor logDensity(const Tensor &value) const override {
    return where(condition_, a_.family().logDensity(value), b_.family().logDensity(value));
  }
  Tensor logTail(const Tensor &value, Tail tail) const override {
    return where(condition_, a_.family().logTail(value, tail), b_.family().logTail(value, tail));
  }
  Tensor quantile(const Tensor &p, Tail tail) const override {
    return where(condition_, a_.family().quantile(p, tail), b_.family().quantile(p, tail));
  }
  Tensor draw(const Shape &batch) const override {
    const Tensor first = a_.family().draw(batch);
    return where(byEvent(), first, b_.family().draw(batch));
  }
  bool hasEnumerateSupport() const override {
    return a_.hasEnumerateSupport() && b_.hasEnumerateSupport();
  }
  Tensor supportValues() const override {
    const Tensor first = a_.family().supportValues(), second = b_.family().supportValues();
    if (isConstant(first) && isConstant(second) && sameValue(first, second))
      return cast(first, dtype());
    if (!countsFromZero(first) || !countsFromZero(second))
      throw Error(ErrorKind::Unsupported,
                  "a Choice can be enumerated only if both sides have the same values, or both "
                  "count from 0");
    return cast(arange(Size(maximum(first.size(0), second.size(0)))), dtype());
  }
  std::optional<Tensor> point() const override {
    const std::optional<Tensor> first = a_.family().point(), second = b_.family().point();
    return first && second ? std::optional(where(byEvent(), *first, *second)) : std::nullopt;
  }

private:
  Tensor byEvent() const { return withTrailingAxes(condition_, eventShape().rank()); }

  Constraint commonSupport() const {
    if (auto core = chooseSupport(byEvent(), coreOf(a_.support()), coreOf(b_.support())))
      return independent(*core, eventShape().rank() - core->eventRank());
    throw Error(
        ErrorKind::Unsupported,
        fmt::format("Choice needs the same support on both sides, but a value of {} must be "
                    "{}, and one of {} {}",
                    withoutWrappers(a_).name(), a_.support().phrase(), withoutWrappers(b_).name(),
                    b_.support().phrase()));
  }

  Tensor condition_;
  Distribution a_;
  Distribution b_;
  Constraint support_;
};

std::shared_ptr<const Family> makeChoice(const Operand &condition, const Distribution &a,
                                         const Distribution &b) {
  LocationScope scope(condition);
  std::optional<Shape> batch = tryBroadcast(a.batchShape(), b.batchShape());
  if (batch)
    batch = tryBroadcast(*batch, condition.shape());
  if (!batch || !compatible(a.eventShape(), b.eventShape()))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("Choice: the condition's shape {} and the batch shapes {} and {} must "
                            "broadcast together, and the event shapes {} and {} be equal",
                            condition.shape().str(), a.batchShape().str(), b.batchShape().str(),
                            a.eventShape().str(), b.eventShape().str()));
  return std::make_shared<ChoiceFamily>(*std::move(batch), asBool(condition), a, b);
}

} // namespace

Choice::Choice(const Operand &condition, const Distribution &ifTrue, const Distribution &ifFalse)
    : Distribution(makeChoice(condition, ifTrue, ifFalse)) {}

} // namespace ppl
