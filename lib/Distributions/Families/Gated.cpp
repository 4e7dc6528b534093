// Any family of numbers, with a probability of its own for zero.

#include "Distributions/Families/Chance.h"
#include "Distributions/Families/Wrappers.h"
#include "Distributions/Guards.h"
#include "Distributions/Noise.h"
#include "Distributions/Supports/Constraints.h"

#include <fmt/format.h>

namespace ppl {

using namespace detail;

namespace {

enum class Zeros : uint8_t { Added, Replaced };

/// The law of what passes the gate.
Distribution ungated(const Distribution &base, Zeros zeros) {
  const Constraint support = base.support();
  if (hasAtoms(support))
    throw Error(ErrorKind::Unsupported,
                fmt::format("a gate needs a continuous or a discrete base, but {} is neither",
                            withoutWrappers(base).name()));
  if (zeros == Zeros::Added || !support.isDiscrete())
    return base;
  if (literalOf(extentOf(support).lower).value_or(0) < 0)
    throw Error(ErrorKind::Unsupported,
                fmt::format("a discrete base of Hurdle must not be negative, but {} may be",
                            withoutWrappers(base).name()));
  return Truncated(base, 1.0);
}

class GatedFamily final : public ScalarWrapper {
public:
  GatedFamily(const Tensor &value, const Chance &gate, const Distribution &base, Zeros zeros)
      : ScalarWrapper(zeros == Zeros::Added ? "ZeroInflated" : "Hurdle", base, {value}),
        gate_(gate), rest_(ungated(base, zeros)),
        restHasZeros_(zeros == Zeros::Added && base.support().isDiscrete()) {}

  Description describe() const override {
    const Parameter gate = gate_.gate();
    return {std::string(name()), {{"base", base()}, {std::string(gate.name), gate.value}}};
  }
  Constraint support() const override {
    const Bounds extent = extentOf(base().support());
    const Tensor lower = minimum(extent.lower, 0.0), upper = maximum(extent.upper, 0.0);
    return base().support().isDiscrete() ? integerInterval(lower, upper)
                                         : withAtoms(interval(lower, upper));
  }
  std::vector<Requirement> requirements() const override {
    const Parameter gate = gate_.gate();
    return alwaysTested(
        concatenate(rest_.family().requirements(), requirementsOf(name(), {&gate, 1})));
  }
  std::vector<Requirement> valueRequirements(const Tensor &x) const override {
    return excuse(base().family().valueRequirements(x), x != 0);
  }
  Tensor logDensity(const Tensor &x) const override {
    return where(x == 0,
                 restHasZeros_ ? gate_.logSuccessOr(logDensityAnywhere(rest_, 0.0))
                               : gate_.logSuccess(),
                 gate_.logFailure() + rest_.family().logDensity(x));
  }
  Tensor logTail(const Tensor &x, Tail tail) const override {
    return gate_.logGatedTail(x, logTailAnywhere(rest_, x, Tail::Lower),
                              logTailAnywhere(rest_, x, Tail::Upper), tail);
  }
  Tensor draw(const Shape &batch) const override {
    const Tensor isGated = noise::uniform(batch) < gate_.success();
    return where(isGated, 0, rest_.family().draw(batch));
  }

private:
  Chance gate_;
  Distribution rest_;
  bool restHasZeros_;
};

} // namespace

ZeroInflated::ZeroInflated(const Distribution &base, const Operand &gate)
    : Distribution(makeFamily<GatedFamily>(gate, Chance(gate), base, Zeros::Added)) {}
ZeroInflated::ZeroInflated(const Distribution &base, const Logits &gateLogits)
    : Distribution(
          makeFamily<GatedFamily>(gateLogits.value, Chance(gateLogits), base, Zeros::Added)) {}
Hurdle::Hurdle(const Distribution &base, const Operand &gate)
    : Distribution(makeFamily<GatedFamily>(gate, Chance(gate), base, Zeros::Replaced)) {}
Hurdle::Hurdle(const Distribution &base, const Logits &gateLogits)
    : Distribution(
          makeFamily<GatedFamily>(gateLogits.value, Chance(gateLogits), base, Zeros::Replaced)) {}

} // namespace ppl
