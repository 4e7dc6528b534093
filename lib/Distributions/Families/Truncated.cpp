// Any family of numbers, given that its value lies in a range.

#include "Distributions/Families/Parametric.h"
#include "Distributions/Families/Wrappers.h"
#include "Distributions/Guards.h"
#include "Distributions/InverseTails.h"
#include "Distributions/LogSpace.h"
#include "Distributions/Noise.h"
#include "ppl/Distributions/Families.h"

#include <fmt/format.h>

namespace ppl {

using namespace detail;

namespace {

/// A draw of a count costs far less than a search, so so many are tried first.
constexpr int64_t tries = 8;

class TruncatedFamily final : public ScalarWrapper {
public:
  TruncatedFamily(const Tensor &low, const Tensor &high, const Distribution &base)
      : ScalarWrapper("Truncated", base, {low, high}), low_(asReal(low)), high_(asReal(high)),
        isDiscrete_(base.support().isDiscrete()), before_(isDiscrete_ ? ceil(low_) - 1.0 : low_) {
    if (hasAtoms(base.support()))
      throw Error(ErrorKind::Unsupported,
                  fmt::format("Truncated needs a continuous or a discrete base, but {} is neither; "
                              "truncate the base of that instead",
                              withoutWrappers(base).name()));
  }

  Description describe() const override {
    return {"Truncated", {{"base", base()}, {"low", low_}, {"high", high_}}};
  }
  Constraint support() const override {
    const Bounds own = range();
    return isDiscrete_ ? integerInterval(own.lower, own.upper) : interval(own.lower, own.upper);
  }
  std::vector<Requirement> requirements() const override {
    std::vector<Requirement> result = ScalarWrapper::requirements();
    result.push_back(require("low", low_, "less than high, with some of the base's mass in between",
                             before_ < high_ && logMass() > -infinity));
    return result;
  }
  std::vector<Requirement> valueRequirements(const Tensor &value) const override {
    return concatenate(Wrapper::valueRequirements(value), base().family().valueRequirements(value));
  }
  Tensor logDensity(const Tensor &x) const override {
    return base().family().logDensity(x) - logMass();
  }
  Tensor logTail(const Tensor &x, Tail tail) const override {
    const Tensor total = logMass();
    return fromLesserTail(logMassBetween(base(), before_, x) - total,
                          logMassBetween(base(), x, high_) - total, tail);
  }
  Tensor quantile(const Tensor &p, Tail tail) const override {
    const Tensor total = logMass(), own = log(p) + total, other = log1p(-p) + total;
    const LogTails tails{
        logaddexp(logTailAnywhere(base(), before_, Tail::Lower), tail == Tail::Lower ? own : other),
        logaddexp(logTailAnywhere(base(), high_, Tail::Upper), tail == Tail::Lower ? other : own)};
    return isDiscrete_ ? invertSteps(base(), tails, range()) : invertTails(base(), tails, range());
  }
  bool hasRsample() const override { return !isDiscrete_; }
  Tensor draw(const Shape &batch) const override {
    const Tensor u = noise::uniform(batch);
    if (!isDiscrete_)
      return quantile(u, Tail::Lower);
    const Tensor all = Wrapper::draw(Shape{tries} + batch), fits = all >= low_ && all <= high_;
    const Tensor first = squeeze(gather(all, 0, unsqueeze(argmax(asReal(fits), 0), 0)), 0);
    const Tensor isDrawn = any(fits, {0});
    const Tensor unneeded = std::numeric_limits<double>::quiet_NaN();
    return cast(where(isDrawn, first, quantile(where(isDrawn, unneeded, u), Tail::Lower)), dtype());
  }

private:
  Bounds range() const {
    const Bounds extent = extentOf(base().support());
    auto tighter = [](const Tensor &own, const Tensor &outer, auto choose, double none) -> Tensor {
      return literalOf(outer) == none ? own : literalOf(own) == none ? outer : choose(own, outer);
    };
    return {tighter(isDiscrete_ ? ceil(low_) : low_, extent.lower, maximum, -infinity),
            tighter(isDiscrete_ ? floor(high_) : high_, extent.upper, minimum, infinity)};
  }

  Tensor logMass() const {
    // A count without its least value needs no distribution function.
    if (const std::optional<double> least = literalOf(extentOf(base().support()).lower);
        isDiscrete_ && least && literalOf(before_) == least && literalOf(high_) == infinity)
      return log1mexp(base().family().logDensity(before_));
    return logMassBetween(base(), before_, high_);
  }

  Tensor low_, high_;
  bool isDiscrete_;
  /// The greatest value that is cut off below.
  Tensor before_;
};

} // namespace

Truncated::Truncated(const Distribution &base, const Operand &low, const Operand &high)
    : Distribution(makeFamily<TruncatedFamily>(low, high, base)) {}

} // namespace ppl
