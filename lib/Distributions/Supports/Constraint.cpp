// The Constraint handle, and the constraints on numbers.

#include "Distributions/Axes.h"
#include "Distributions/Supports/Bijections.h"
#include "Tensor/Graph/Node.h"

#include <fmt/format.h>

namespace ppl {

using namespace detail;

namespace {

/// A bound as a message shows it. Only a constant is printed, so that the words hold for any data.
std::string boundPhrase(const Tensor &bound, const char *otherwise) {
  if (isConstant(bound) && nodeOf(bound).count == 1)
    return fmt::format("{}", nodeOf(bound).asReal(0));
  return otherwise;
}

std::string betweenPhrase(const Tensor &lower, const Tensor &upper) {
  return fmt::format("from {} to {}", boundPhrase(lower, "its lower bound"),
                     boundPhrase(upper, "its upper bound"));
}

Tensor isWhole(const Tensor &x) {
  // x - floor(x) is NaN at an infinity.
  return x.dtype() == DType::Real ? x - floor(x) == 0.0 : x == x;
}

/// A range of reals.
class Range : public ConstraintRule {
public:
  virtual Bounds bounds() const = 0;
  Transform bijection(const Constraint &self) const override {
    return rangeBijection(self, bounds());
  }
};

class Real final : public Range {
public:
  Description describe() const override { return {"real", {}}; }
  std::string phrase() const override { return "a finite number"; }
  Tensor check(const Tensor &x) const override { return isFinite(x); }
  Bounds bounds() const override { return {}; }
};

class FromZero final : public Range {
public:
  constexpr explicit FromZero(bool open) : open_(open) {}

  Description describe() const override { return {open_ ? "positive" : "nonnegative", {}}; }
  std::string phrase() const override { return describe().name + " and finite"; }
  Tensor check(const Tensor &x) const override {
    return (open_ ? x > 0.0 : x >= 0.0) & (x < infinity);
  }
  Bounds bounds() const override { return {.lower = 0.0, .open = open_}; }
  Transform bijection(const Constraint &) const override { return ExpTransform(); }

private:
  bool open_;
};

class UnitInterval final : public Range {
public:
  Description describe() const override { return {"unit_interval", {}}; }
  std::string phrase() const override { return "from 0 to 1"; }
  Tensor check(const Tensor &x) const override { return (x >= 0.0) & (x <= 1.0); }
  Bounds bounds() const override { return {0.0, 1.0}; }
  Transform bijection(const Constraint &) const override { return SigmoidTransform(); }
};

/// A range with at least one bound.
class Bounded final : public Range {
public:
  explicit Bounded(Bounds bounds) : bounds_(std::move(bounds)) {}

  Description describe() const override {
    const auto &[lower, upper, open, mayBeInfinite] = bounds_;
    if (!upper.defined())
      return {open ? "greater_than" : "greater_than_eq", {{"lower_bound", lower}}};
    if (!lower.defined())
      return {open ? "less_than" : "less_than_eq", {{"upper_bound", upper}}};
    return {"interval", {{"lower_bound", lower}, {"upper_bound", upper}}};
  }
  std::string phrase() const override {
    const auto &[lower, upper, open, mayBeInfinite] = bounds_;
    if (!upper.defined())
      return (open ? "greater than " : "at least ") + boundPhrase(lower, "its lower bound");
    if (!lower.defined())
      return (open ? "less than " : "at most ") + boundPhrase(upper, "its upper bound");
    return betweenPhrase(lower, upper);
  }
  Tensor check(const Tensor &x) const override {
    const auto &[lower, upper, open, mayBeInfinite] = bounds_;
    Tensor holds = isFinite(x);
    if (lower.defined())
      holds = holds & (open ? x > lower : x >= lower);
    if (upper.defined())
      holds = holds & (open ? x < upper : x <= upper);
    return holds;
  }
  Bounds bounds() const override { return bounds_; }

private:
  Bounds bounds_;
};

class HalfLine final : public ConstraintRule {
public:
  HalfLine(Tensor bound, Tensor direction)
      : bound_(std::move(bound)), direction_(std::move(direction)) {}

  Description describe() const override {
    return {"half_line", {{"bound", bound_}, {"direction", direction_}}};
  }
  std::string phrase() const override {
    return "on the proper side of " + boundPhrase(bound_, "its bound");
  }
  Tensor check(const Tensor &x) const override {
    return isFinite(x) & where(direction_ > 0.0, x >= bound_, x <= bound_);
  }
  Transform bijection(const Constraint &self) const override {
    return halfLineBijection(self, bound_, direction_);
  }
  Ray ray() const { return {bound_, direction_}; }

private:
  Tensor bound_;
  Tensor direction_;
};

class WithAtoms final : public ConstraintRule {
public:
  explicit WithAtoms(Constraint base) : base_(std::move(base)) {}

  Description describe() const override { return {"with_atoms", {{"base", base_}}}; }
  std::string phrase() const override { return base_.phrase(); }
  Tensor check(const Tensor &x) const override { return base_.check(x); }
  Transform bijection(const Constraint &) const override {
    throw Error(ErrorKind::Unsupported,
                "a continuous value that is censored or may be exactly zero can only be observed; "
                "mask the rows in which it is missing, or draw it from its parts");
  }
  const Constraint &base() const { return base_; }

private:
  Constraint base_;
};

class Discrete : public ConstraintRule {
public:
  bool isDiscrete() const final { return true; }
};

class Boolean final : public Discrete {
public:
  Description describe() const override { return {"boolean", {}}; }
  std::string phrase() const override { return "0 or 1"; }
  Tensor check(const Tensor &x) const override { return (x == 0) | (x == 1); }
};

class NonnegativeInteger final : public Discrete {
public:
  Description describe() const override { return {"nonnegative_integer", {}}; }
  std::string phrase() const override { return "a nonnegative whole number"; }
  Tensor check(const Tensor &x) const override { return isWhole(x) & (x >= 0); }
};

class IntegerInterval final : public Discrete {
public:
  IntegerInterval(Tensor lower, Tensor upper)
      : lower_(std::move(lower)), upper_(std::move(upper)) {}

  Description describe() const override {
    return {"integer_interval", {{"lower_bound", lower_}, {"upper_bound", upper_}}};
  }
  std::string phrase() const override { return "a whole number " + betweenPhrase(lower_, upper_); }
  Tensor check(const Tensor &x) const override {
    return isWhole(x) & (x >= lower_) & (x <= upper_);
  }
  Bounds bounds() const { return {asReal(lower_), asReal(upper_)}; }

private:
  Tensor lower_;
  Tensor upper_;
};

Tensor areCounts(const Tensor &x, const Tensor &total) {
  return all(isWhole(x) & (x >= 0), -1) & (sum(x, -1) == total);
}

class OneHot final : public Discrete {
public:
  Description describe() const override { return {"one_hot", {}}; }
  std::string phrase() const override { return "a vector of zeros with a single 1"; }
  Tensor check(const Tensor &x) const override { return areCounts(x, 1); }
  int64_t eventRank() const override { return 1; }
};

class Counts final : public Discrete {
public:
  explicit Counts(Tensor total) : total_(std::move(total)) {}

  Description describe() const override { return {"multinomial", {{"total_count", total_}}}; }
  std::string phrase() const override {
    return "nonnegative whole numbers that sum to " + boundPhrase(total_, "total_count");
  }
  Tensor check(const Tensor &x) const override { return areCounts(x, total_); }
  int64_t eventRank() const override { return 1; }

private:
  Tensor total_;
};

constinit const OneHot oneHotRule;
constinit const Real realRule;
constinit const FromZero positiveRule(true);
constinit const FromZero nonnegativeRule(false);
constinit const UnitInterval unitIntervalRule;
constinit const Boolean booleanRule;
constinit const NonnegativeInteger nonnegativeIntegerRule;

void checkBoundShapes(const Operand &lower, const Tensor &upper) {
  if (!tryBroadcast(lower.shape(), upper.shape()))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("the bounds of an interval have shapes {} and {}, which do not "
                            "broadcast together",
                            lower.shape().str(), upper.shape().str()),
                lower.location());
}

} // namespace

Transform ConstraintRule::bijection(const Constraint &self) const {
  throw Error(ErrorKind::Unsupported, fmt::format("no bijection maps the reals onto the {}set {}",
                                                  isDiscrete() ? "discrete " : "", self.name()));
}

Constraint::Constraint(std::shared_ptr<const ConstraintRule> rule)
    : rule_(rule.get()), owner_(std::move(rule)) {
  if (!rule_)
    throw Error(ErrorKind::BadUsage, "a constraint needs a rule");
}

Tensor Constraint::check(const Operand &value) const {
  LocationScope scope(value);
  if (value.rank() < eventRank())
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("a member of {} has {} or more axes, but the value has shape {}",
                            name(), eventRank(), value.shape().str()));
  return rule_->check(value);
}

std::string Constraint::name() const { return describe().name; }
Description Constraint::describe() const { return rule_->describe(); }

constinit const Constraint real(&realRule);
constinit const Constraint positive(&positiveRule);
constinit const Constraint nonnegative(&nonnegativeRule);
constinit const Constraint unitInterval(&unitIntervalRule);
constinit const Constraint boolean(&booleanRule);
constinit const Constraint nonnegativeInteger(&nonnegativeIntegerRule);
constinit const Constraint detail::oneHot(&oneHotRule);

Constraint detail::countsSummingTo(const Tensor &totalCount) {
  return Constraint(std::make_shared<Counts>(totalCount));
}

Constraint interval(const Operand &lowerBound, const Operand &upperBound) {
  checkBoundShapes(lowerBound, upperBound);
  return rangeOf({.lower = asReal(lowerBound), .upper = asReal(upperBound), .mayBeInfinite = true});
}

Constraint greaterThan(const Operand &lowerBound) {
  return rangeOf({.lower = asReal(lowerBound), .open = true});
}
Constraint greaterThanEq(const Operand &lowerBound) {
  return rangeOf({.lower = asReal(lowerBound)});
}
Constraint lessThan(const Operand &upperBound) {
  return rangeOf({.upper = asReal(upperBound), .open = true});
}
Constraint lessThanEq(const Operand &upperBound) { return rangeOf({.upper = asReal(upperBound)}); }

Constraint integerInterval(const Operand &lowerBound, const Operand &upperBound) {
  checkBoundShapes(lowerBound, upperBound);
  return Constraint(std::make_shared<IntegerInterval>(lowerBound, upperBound));
}

std::optional<Bounds> detail::boundsOf(const Constraint &constraint) {
  const auto *range = dynamic_cast<const Range *>(&constraint.rule());
  return range ? std::optional(range->bounds()) : std::nullopt;
}

Constraint detail::rangeOf(const Bounds &bounds) {
  if (!bounds.lower.defined() && !bounds.upper.defined())
    return real;
  const bool isHalfLine = !bounds.lower.defined() || !bounds.upper.defined();
  return Constraint(std::make_shared<Bounded>(
      Bounds{bounds.lower, bounds.upper, bounds.open && isHalfLine, bounds.mayBeInfinite}));
}

std::optional<Ray> detail::halfLineOf(const Constraint &constraint) {
  if (const auto *line = dynamic_cast<const HalfLine *>(&constraint.rule()))
    return line->ray();
  const std::optional<Bounds> bounds = boundsOf(constraint);
  if (!bounds || bounds->lower.defined() == bounds->upper.defined())
    return std::nullopt;
  return bounds->lower.defined() ? Ray{bounds->lower, 1.0, bounds->open}
                                 : Ray{bounds->upper, -1.0, bounds->open};
}

Bounds detail::extentOf(const Constraint &constraint) {
  if (const auto *line = dynamic_cast<const HalfLine *>(&constraint.rule())) {
    const Ray ray = line->ray();
    const Tensor up = ray.direction > 0.0;
    return {where(up, ray.bound, -infinity), where(up, infinity, ray.bound)};
  }
  if (const auto *mixed = dynamic_cast<const WithAtoms *>(&constraint.rule()))
    return extentOf(mixed->base());
  if (const auto *integers = dynamic_cast<const IntegerInterval *>(&constraint.rule()))
    return integers->bounds();
  if (sameRule(constraint, boolean) || sameRule(constraint, nonnegativeInteger))
    return {0.0, sameRule(constraint, boolean) ? 1.0 : infinity};
  const Bounds bounds = boundsOf(constraint).value_or(Bounds{});
  return {bounds.lower.defined() ? bounds.lower : -infinity,
          bounds.upper.defined() ? bounds.upper : infinity};
}

Constraint detail::withAtoms(const Constraint &base) {
  if (base.eventRank() > 0)
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("with_atoms needs a set of numbers, but {} is none", base.name()));
  return hasAtoms(base) || base.isDiscrete() ? base : Constraint(std::make_shared<WithAtoms>(base));
}

bool detail::hasAtoms(const Constraint &constraint) {
  return dynamic_cast<const WithAtoms *>(&coreOf(constraint).rule()) != nullptr;
}

Constraint detail::halfLine(const Tensor &bound, const Tensor &direction) {
  return Constraint(std::make_shared<HalfLine>(asReal(bound), asReal(direction)));
}

} // namespace ppl
