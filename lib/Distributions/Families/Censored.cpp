// Any family of numbers, of whose values some are known only to lie in a range.

#include "Distributions/Families/Parametric.h"
#include "Distributions/Families/Wrappers.h"
#include "Distributions/Guards.h"
#include "Distributions/Supports/Constraints.h"
#include "ppl/Distributions/Families.h"

namespace ppl {

using namespace detail;

namespace {

/// Each value says for itself how it is censored. A kind that is not given costs nothing.
class CensoredByRow final : public ScalarWrapper {
public:
  CensoredByRow(const Distribution &base, const Censoring &given)
      : ScalarWrapper("Censored", base, {given.left, given.right, given.upper}), given_(given) {}

  Description describe() const override {
    Description description{"Censored", {{"base", base()}}};
    for (const auto &[name, value] : named())
      if (value.defined())
        description.arguments.push_back({name, value});
    return description;
  }
  Constraint support() const override { return withAtoms(base().support()); }
  bool hasEnumerateSupport() const override { return false; }
  std::vector<Requirement> requirements() const override {
    std::vector<Requirement> result = ScalarWrapper::requirements();
    for (const auto &[name, flag] : named())
      if (flag.defined() && flag.dtype() != DType::Bool && rawNode(flag) != rawNode(given_.upper))
        result.push_back(require(name, flag, "0 or 1", boolean.check(flag)));
    if (given_.left.defined() && given_.right.defined())
      result.push_back(require("left", given_.left, "false where right is true",
                               !(isSet(given_.left) && isSet(given_.right))));
    return result;
  }
  std::vector<Requirement> valueRequirements(const Tensor &x) const override {
    std::vector<Requirement> result =
        excuse(base().family().valueRequirements(x), !(isFlagged() || isInterval(x)));
    result.push_back({.constraint = real, .family = name(), .holds = isFinite(x), .value = x});
    if (given_.upper.defined())
      result.push_back(require("upper", given_.upper, "NaN, or no less than the value",
                               isFlagged() || !(given_.upper < x)));
    return result;
  }
  Tensor logDensity(const Tensor &x) const override {
    Tensor score = base().family().logDensity(x);
    if (given_.upper.defined())
      score = where(isInterval(x), logMassBetween(base(), asReal(x), asReal(given_.upper)), score);
    if (given_.left.defined())
      score = where(given_.left, logTailAnywhere(base(), asReal(x), Tail::Lower), score);
    if (given_.right.defined())
      score = where(given_.right, logTailAnywhere(base(), asReal(x), Tail::Upper), score);
    return score;
  }
  Tensor logTail(const Tensor &x, Tail tail) const override {
    return logTailAnywhere(base(), x, tail);
  }
  Tensor quantile(const Tensor &p, Tail tail) const override {
    return base().family().quantile(p, tail);
  }

private:
  std::vector<std::pair<const char *, Tensor>> named() const {
    return {{"left", given_.left}, {"right", given_.right}, {"upper", given_.upper}};
  }
  static Tensor isSet(const Tensor &flag) { return flag.defined() ? asBool(flag) : false; }
  Tensor isFlagged() const { return isSet(given_.left) || isSet(given_.right); }
  Tensor isInterval(const Tensor &x) const {
    return given_.upper.defined() ? given_.upper > x : false;
  }

  Censoring given_;
};

class CensoredAtLimits final : public ScalarWrapper {
public:
  CensoredAtLimits(const Tensor &low, const Tensor &high, const Distribution &base)
      : ScalarWrapper("Censored", base, {low, high}), low_(asReal(low)), high_(asReal(high)),
        isDiscrete_(base.support().isDiscrete()) {}

  Description describe() const override {
    return {"Censored", {{"base", base()}, {"low", low_}, {"high", high_}}};
  }
  Constraint support() const override {
    const Bounds extent = extentOf(base().support());
    const Tensor lower = clamped(extent.lower), upper = clamped(extent.upper);
    return isDiscrete_ ? integerInterval(lower, upper) : withAtoms(interval(lower, upper));
  }
  std::vector<Requirement> requirements() const override {
    std::vector<Requirement> result = ScalarWrapper::requirements();
    const Tensor areWhole = isDiscrete_ ? low_ == floor(low_) && high_ == floor(high_) : true;
    result.push_back(require(
        "low", low_, isDiscrete_ ? "less than high, and both whole or infinite" : "less than high",
        low_ < high_ && areWhole));
    return result;
  }
  std::vector<Requirement> valueRequirements(const Tensor &x) const override {
    return concatenate(Wrapper::valueRequirements(x),
                       excuse(base().family().valueRequirements(x), x > low_ && x < high_));
  }
  Tensor logDensity(const Tensor &x) const override {
    Tensor score = base().family().logDensity(x);
    if (literalOf(low_) != -infinity)
      score = where(x <= low_, logTailAnywhere(base(), low_, Tail::Lower), score);
    if (literalOf(high_) != infinity)
      score = where(x >= high_,
                    logTailAnywhere(base(), isDiscrete_ ? high_ - 1.0 : high_, Tail::Upper), score);
    return score;
  }
  Tensor logTail(const Tensor &x, Tail tail) const override {
    return logTailAnywhere(base(), x, tail);
  }
  Tensor quantile(const Tensor &p, Tail tail) const override {
    return clamped(base().family().quantile(p, tail));
  }
  Tensor draw(const Shape &batch) const override {
    return cast(clamped(Wrapper::draw(batch)), dtype());
  }

private:
  Tensor clamped(const Tensor &x) const { return clamp(x, low_, high_); }

  Tensor low_, high_;
  bool isDiscrete_;
};

} // namespace

Censored::Censored(const Distribution &base, const Censoring &censoring)
    : Distribution(std::make_shared<CensoredByRow>(base, censoring)) {}
Censored::Censored(const Distribution &base, const Operand &low, const Operand &high)
    : Distribution(makeFamily<CensoredAtLimits>(low, high, base)) {}

} // namespace ppl
