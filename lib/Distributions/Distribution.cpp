#include "ppl/Distributions/Distribution.h"

#include "Distributions/Axes.h"
#include "Distributions/Families/Wrappers.h"
#include "Distributions/Guards.h"
#include "Distributions/LogSpace.h"
#include "Tensor/Graph/Node.h"
#include "ppl/Distributions/Description.h"

#include <fmt/format.h>

namespace ppl {

using namespace detail;

namespace {

/// The batch shape of the score of a value. Throws if the value does not fit.
Shape scoreShape(const Family &family, const Tensor &value) {
  const Shape &shape = value.shape();
  const int64_t eventRank = family.eventShape().rank();
  if (shape.rank() < eventRank || !compatible(shape.last(eventRank), family.eventShape()))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("{}: a value of shape {} does not end in the event shape {}",
                            family.name(), shape.str(), family.eventShape().str()));
  if (auto batch = tryBroadcast(family.batchShape(), shape.dropLast(eventRank)))
    return *std::move(batch);
  throw Error(ErrorKind::ShapeMismatch,
              fmt::format("{}: a value of shape {} does not broadcast against the batch shape {} "
                          "and event shape {}",
                          family.name(), shape.str(), family.batchShape().str(),
                          family.eventShape().str()));
}

/// The mask as a boolean, or undefined if there is none. Throws if it does not fit the batch.
Tensor checkedMask(const Family &family, const Shape &batch, const Tensor &mask) {
  if (!mask.defined())
    return mask;
  if (!tryBroadcast(batch, mask.shape()))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("{}: a mask of shape {} does not broadcast against the batch shape {}",
                            family.name(), mask.shape().str(), batch.str()));
  return asBool(mask);
}

Tensor asNumber(const Tensor &value) {
  return value.dtype() == DType::Bool ? asReal(value) : value;
}

constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

/// Applies a cdf-like function of a scalar distribution, in full shape and NaN unless `valid`.
template <class Function>
Tensor ofNumbers(const Distribution &distribution, const Operand &argument, const Tensor &valid,
                 const Function &function) {
  LocationScope scope(argument);
  if (distribution.eventRank() > 0)
    throw Error(ErrorKind::Unsupported,
                fmt::format("{}: a distribution function needs scalar events, but the event shape "
                            "is {}",
                            withoutWrappers(distribution).name(), distribution.eventShape().str()));
  const Shape batch = scoreShape(distribution.family(), argument);
  const Tensor result = function(asReal(argument));
  return expand(valid.defined() ? where(valid, result, notANumber) : result, batch);
}

} // namespace

std::vector<Requirement> Family::valueRequirements(const Tensor &value) const {
  const Constraint constraint = support();
  std::vector<Requirement> result;
  result.push_back({.constraint = constraint,
                    .eventRank = constraint.eventRank(),
                    .family = name(),
                    .holds = constraint.check(value),
                    .onlyNan = &constraint.rule() == &real.rule(),
                    .value = value});
  return result;
}

Tensor Family::supportValues() const {
  throw Error(ErrorKind::Unsupported,
              fmt::format("the support of {} cannot be enumerated", name()));
}

Tensor Family::logTail(const Tensor &value, Tail tail) const {
  if (!hasEnumerateSupport())
    throw Error(ErrorKind::Unsupported, fmt::format("{} has no distribution function", name()));
  const Tensor all = withTrailingAxes(supportValues(), std::max(value.rank(), batchShape().rank()));
  const Tensor masses = guarded(conjunction(valueRequirements(all)), logDensity(all));
  auto total = [&](const Tensor &isIn) {
    return logsumexp(where(isIn && masses != -infinity, masses, -infinity), {0});
  };
  return fromLesserTail(total(all <= value), total(all > value), tail);
}

Tensor Family::quantile(const Tensor &, Tail) const {
  throw Error(ErrorKind::Unsupported,
              fmt::format("{} has no inverse distribution function", name()));
}

const Family &Distribution::family() const {
  if (!family_)
    throw Error(ErrorKind::BadUsage, "the distribution is undefined");
  return *family_;
}

Description Distribution::describe() const { return family().describe(); }

Shape Distribution::shape(const Shape &sampleShape) const {
  return sampleShape + batchShape() + eventShape();
}

Tensor Distribution::logDensity(const Operand &value) const {
  LocationScope scope(value);
  const Shape batch = scoreShape(family(), value);
  return ppl::expand(family_->logDensity(asNumber(value)), batch);
}

Tensor Distribution::logProb(const Operand &value, const Tensor &mask) const {
  LocationScope scope(value);
  const Tensor density = logDensity(value);
  const Tensor shown = checkedMask(*family_, density.shape(), mask);
  const Tensor valid = conjunction(family_->valueRequirements(asNumber(value)), guard(shown));
  const Tensor score = guarded(valid, density);
  return shown.defined() ? where(shown, score, 0.0) : score;
}

ScoreParts Distribution::scoreParts(const Operand &value, const Tensor &mask) const {
  LocationScope scope(value);
  const Tensor score = logProb(value, mask);
  if (hasRsample())
    return {.entropyTerm = score, .logProb = score, .scoreFunction = 0.0};
  const Distribution bare = withoutMasks(*this);
  if (!mask.defined() && &withoutWrappers(*this) == this)
    return {.entropyTerm = 0.0, .logProb = score, .scoreFunction = score};
  const Tensor valid = conjunction(bare.valueRequirements(value), conjunction(bare.requirements()));
  const Tensor unmasked = guarded(valid, bare.logDensity(value));
  return {.entropyTerm = 0.0,
          .logProb = score,
          .scoreFunction = where(isFinite(unmasked), unmasked, score)};
}

Tensor Distribution::cdf(const Operand &value) const {
  LocationScope scope(value);
  const Tensor logarithm = logCdf(value);
  // Where the probability is 0, the slope of its logarithm may be infinite.
  return where(logarithm == -infinity, 0.0, exp(logarithm));
}

Tensor Distribution::logCdf(const Operand &value) const {
  return ofNumbers(*this, value, guard({}),
                   [&](const Tensor &x) { return logTailAnywhere(*this, x, Tail::Lower); });
}

Tensor Distribution::logSurvival(const Operand &value) const {
  return ofNumbers(*this, value, guard({}),
                   [&](const Tensor &x) { return logTailAnywhere(*this, x, Tail::Upper); });
}

Tensor Distribution::icdf(const Operand &probability) const {
  return ofNumbers(*this, probability, guard({}), [&](const Tensor &p) {
    return where(unitInterval.check(p), family_->quantile(p, Tail::Lower), notANumber);
  });
}

/// Enforces what can be checked now. Returns where the parameters are valid if other data or a
/// latent could change that, and otherwise an undefined tensor.
Tensor Distribution::guard(const Tensor &mask) const {
  if (family().knownValid_.load(std::memory_order_relaxed))
    return {};
  const std::vector<Requirement> all = requirements(mask);
  for (const Requirement &requirement : all)
    requirement.enforce();
  Tensor valid = conjunction(all);
  if (!valid.defined() && !mask.defined())
    family_->knownValid_.store(true, std::memory_order_relaxed);
  return valid;
}

void Distribution::validate(const Tensor &mask) const { guard(mask); }

void Distribution::validateValue(const Operand &value, const Tensor &mask) const {
  LocationScope scope(value);
  for (const Requirement &requirement : valueRequirements(value, mask))
    requirement.enforce();
}

std::vector<Requirement> Distribution::requirements(const Tensor &mask) const {
  const Tensor shown = checkedMask(family(), batchShape(), mask);
  return excuse(family_->requirements(), shown);
}

std::vector<Requirement> Distribution::valueRequirements(const Operand &value,
                                                         const Tensor &mask) const {
  LocationScope scope(value);
  const Tensor shown = checkedMask(family(), scoreShape(family(), value), mask);
  return excuse(family_->valueRequirements(asNumber(value)), shown);
}

Tensor Distribution::sample(const Shape &sampleShape, const Tensor &mask) const {
  checkSizes(sampleShape);
  validate(mask);
  const Tensor value = family_->draw(sampleShape + batchShape());
  return isConstant(value) ? value : detach(value);
}

Tensor Distribution::rsample(const Shape &sampleShape, const Tensor &mask) const {
  if (!hasRsample())
    throw Error(ErrorKind::Unsupported,
                fmt::format("{} has no differentiable sampler; use sample()", name()));
  checkSizes(sampleShape);
  validate(mask);
  return family_->draw(sampleShape + batchShape());
}

Tensor Distribution::enumerateSupport(bool expand) const {
  Tensor values = family().supportValues();
  for (int64_t axis = 0; axis < batchShape().rank(); ++axis)
    values = unsqueeze(values, 1);
  return expand ? ppl::expand(values, shape({values.size(0)})) : values;
}

std::optional<Tensor> Distribution::point() const {
  const std::optional<Tensor> value = family().point();
  return value ? std::optional(ppl::expand(*value, shape())) : std::nullopt;
}

} // namespace ppl
