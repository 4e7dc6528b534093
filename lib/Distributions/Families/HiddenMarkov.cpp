// Series whose hidden states are summed out by the forward algorithm, or integrated out by
// Kalman's.

#include "Distributions/Families/Parametric.h"
#include "Distributions/Families/Wrappers.h"
#include "Distributions/Guards.h"
#include "Distributions/Noise.h"
#include "Distributions/StandardForm.h"
#include "Tensor/Primitives/Chain.h"
#include "Tensor/Regions/Recurrence.h"
#include "ppl/Distributions/Families.h"

#include <fmt/format.h>

namespace ppl {

using namespace detail;

namespace {

/// The batch shape of a series, from those of its first state and of the parts of a step.
Shape seriesBatch(std::string_view family, const Shape &initial,
                  std::initializer_list<std::pair<const char *, Shape>> parts,
                  const Size &duration) {
  checkSizes({duration});
  if (duration.peek() == 0)
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("{}: the duration must be at least 1", family));
  Shape all = initial + Shape{duration};
  for (const auto &[name, batch] : parts) {
    const std::optional<Shape> wider = tryBroadcast(all, batch);
    if (!wider || !broadcastsTo(wider->last(1), {duration}))
      throw Error(
          ErrorKind::ShapeMismatch,
          fmt::format("{}: {} has the batch shape {}, which does not fit {}, with the steps "
                      "last",
                      family, name, batch.str(), all.str()));
    all = *wider;
  }
  return all.dropLast(1);
}

/// One step of a tensor whose axis of steps, if it has one, comes before its last `eventRank`.
Tensor inStep(const Tensor &x, int64_t eventRank, const Tensor &step) {
  const int64_t axis = x.rank() - eventRank - 1;
  if (axis < 0)
    return x;
  return isStaticOne(x.size(axis)) ? squeeze(x, axis) : rotateAxes(x, axis, 1)[step];
}

class DiscreteHMMFamily final : public Composite {
public:
  DiscreteHMMFamily(const Tensor &initial, const Tensor &transitions, const Distribution &observed,
                    const Size &duration)
      : Composite(checkedBatch(initial, transitions, observed, duration),
                  Shape{duration} + observed.eventShape(), observed),
        initial_(asReal(initial)), transitions_(asReal(transitions)), observed_(observed) {}

  std::string_view name() const override { return "DiscreteHMM"; }
  Description describe() const override {
    return {"DiscreteHMM",
            {{"initial_logits", initial_},
             {"transition_logits", transitions_},
             {"observation_dist", observed_},
             sizeArgument("duration", duration())}};
  }
  Constraint support() const override { return independent(supportOfStep(), 1); }
  DType dtype() const override { return observed_.dtype(); }
  std::vector<Requirement> requirements() const override {
    auto ofLogits = [&](const char *parameter, const Tensor &value, int64_t innerRank) {
      return Requirement{.eventRank = 1,
                         .expectation = "numbers whose greatest is finite",
                         .family = name(),
                         .holds = isFinite(max(value, -1)),
                         .innerRank = innerRank,
                         .parameter = parameter,
                         .value = value};
    };
    return concatenate(
        {ofLogits("initial_logits", initial_, 0), ofLogits("transition_logits", transitions_, 2)},
        alwaysTested(intoEvent(observed_.family().requirements(), 2)));
  }
  std::vector<Requirement> valueRequirements(const Tensor &x) const override {
    const Tensor holds = conjunction(observed_.valueRequirements(byState(x)));
    if (!holds.defined())
      return {};
    return {{.constraint = supportOfStep(),
             .eventRank = observed_.eventRank(),
             .family = name(),
             .holds = any(holds, -1),
             .innerRank = 1,
             .value = x}};
  }
  Tensor logDensity(const Tensor &x) const override {
    const Tensor emissions = transpose(logDensityAnywhere(observed_, byState(x)));
    const int64_t rank = std::max(emissions.rank() - 2, batchShape().rank());
    const Tensor moves = withRank(logSoftmax(transitions_), rank + 3);
    return chain({withRank(logSoftmax(initial_), rank + 1), {}},
                 {withRank(emissions, rank + 2), {}},
                 {transpose(transpose(moves, -3, -2), -2, -1), {}});
  }
  // Each step draws a successor and an observation for every state, and the path picks from them.
  Tensor draw(const Shape &batch) const override {
    const Shape all = batch + Shape{duration(), initial_.size(-1)};
    const Tensor first = Categorical(logits(initial_)).family().draw(batch);
    const Tensor successors = Categorical(logits(transitions_)).family().draw(all);
    Loop loop{duration(), makeStepIndex()};
    const Tensor state = makeStepValue(DType::Int, batch);
    const Tensor next =
        squeeze(gather(inStep(successors, 1, loop.index), -1, unsqueeze(state, -1)), -1);
    loop.carries.push_back({state, first, next});
    const Tensor path = rotateAxes(StepStacker(loop).expanded(next), 1, batch.rank());
    const int64_t axis = all.rank() - 1;
    return squeeze(
        gather(observed_.family().draw(all), axis, padAfter(path, axis, observed_.eventRank() + 1)),
        axis);
  }

private:
  static Shape checkedBatch(const Tensor &initial, const Tensor &transitions,
                            const Distribution &observed, const Size &duration) {
    const Shape states = eventShapeOf("DiscreteHMM", "initial_logits", initial, 1);
    const Shape &batch = observed.batchShape();
    if (!compatible(sidesOf("DiscreteHMM", "transition_logits", transitions).last(1), states) ||
        batch.empty() || !compatible(batch.last(1), states) || states[0].peek() == 0)
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("DiscreteHMM: initial_logits of shape {}, transition_logits of shape "
                              "{} and the batch shape {} of observation_dist must all end in the "
                              "number of states",
                              initial.shape().str(), transitions.shape().str(), batch.str()));
    return seriesBatch("DiscreteHMM", initial.shape().dropLast(1),
                       {{"transition_logits", transitions.shape().dropLast(2)},
                        {"observation_dist", batch.dropLast(1)}},
                       duration);
  }

  const Size &duration() const { return eventShape()[0]; }
  Tensor byState(const Tensor &x) const { return unsqueeze(x, -1 - observed_.eventRank()); }
  Constraint supportOfStep() const {
    return MixtureSameFamily(Categorical(ones(initial_.size(-1))), observed_).support();
  }

  Tensor initial_, transitions_;
  Distribution observed_;
};

/// A normal law of row vectors.
struct Gaussian {
  Gaussian(const char *name, const Distribution &given, const Size &size) {
    const std::optional<StandardForm> form = StandardForm::of(given);
    if (!form || !form->isNormal || form->isLogarithmic || !compatible(given.eventShape(), {size}))
      throw Error(
          ErrorKind::BadUsage,
          fmt::format("GaussianHMM: {} must be a MultivariateNormal, or a Normal with "
                      "toEvent(1), of the event shape [{}], but it is {} of the event shape {}",
                      name, describe(size), withoutWrappers(given).name(),
                      given.eventShape().str()));
    auto vector = [&](const Tensor &x) { return expand(x, broadcastShapes(x.shape(), {size})); };
    mean = unsqueeze(vector(form->loc), -2);
    covariance = form->isVector ? matmul(tril(form->scale), transpose(tril(form->scale)))
                                : diag(vector(square(form->scale)));
  }

  Tensor mean, covariance;
};

class GaussianHMMFamily final : public Composite {
public:
  struct Parts {
    Distribution initial, transition, observation;
    Tensor transitionMatrix, observationMatrix;
  };

  GaussianHMMFamily(const Tensor &, Parts parts, const Size &duration)
      : Composite(checkedBatch(parts, duration), {duration, parts.observationMatrix.size(-1)},
                  parts.transition, parts.observation),
        parts_(std::move(parts)), initial_("initial_dist", parts_.initial, hidden()),
        transition_("transition_dist", parts_.transition, hidden()),
        observation_("observation_dist", parts_.observation, eventShape()[1]) {}

  std::string_view name() const override { return "GaussianHMM"; }
  Description describe() const override {
    return {"GaussianHMM",
            {{"initial_dist", parts_.initial},
             {"transition_matrix", parts_.transitionMatrix},
             {"transition_dist", parts_.transition},
             {"observation_matrix", parts_.observationMatrix},
             {"observation_dist", parts_.observation},
             sizeArgument("duration", duration())}};
  }
  Constraint support() const override { return independent(real, 2); }
  std::vector<Requirement> requirements() const override {
    const std::array matrices{
        Parameter("transition_matrix", domains::number, parts_.transitionMatrix, 2),
        Parameter("observation_matrix", domains::number, parts_.observationMatrix, 2)};
    const std::vector<Requirement> ofSteps = concatenate(
        concatenate(requirementsOf(name(), matrices), parts_.transition.family().requirements()),
        parts_.observation.family().requirements());
    return concatenate(alwaysTested(parts_.initial.family().requirements()),
                       alwaysTested(intoEvent(ofSteps, 1)));
  }
  Tensor logDensity(const Tensor &x) const override {
    const Shape batch = broadcastShapes(batchShape(), x.shape().dropLast(2));
    Loop loop{duration(), makeStepIndex()};
    auto now = [&](const Tensor &matrices) { return inStep(matrices, 2, loop.index); };
    const Tensor mean = makeStepValue(DType::Real, batch + Shape{1, hidden()});
    const Tensor spread =
        makeStepValue(DType::Real, batchOfCovariances() + Shape{hidden(), hidden()});
    const Tensor f = now(parts_.transitionMatrix), h = now(parts_.observationMatrix);
    const Tensor movedMean = matmul(mean, f) + now(transition_.mean);
    const Tensor moved = matmul(transpose(f), matmul(spread, f)) + now(transition_.covariance);
    const Tensor shared = matmul(transpose(h), moved);
    const Tensor factor = cholesky(matmul(shared, h) + now(observation_.covariance));
    const Tensor gain = solveTriangular(factor, shared);
    const Tensor surprise =
        solveTriangular(factor, transpose(now(unsqueeze(asReal(x), -2)) - matmul(movedMean, h) -
                                          now(observation_.mean)));
    // Rounding leaves an asymmetry, which nothing in the filter would damp.
    const Tensor next = 0.5 * (moved + transpose(moved)) - matmul(transpose(gain), gain);
    loop.carries = {
        {mean, expand(initial_.mean, mean.shape()), movedMean + matmul(transpose(surprise), gain)},
        {spread, expand(initial_.covariance, spread.shape()), expand(next, spread.shape())}};
    const Tensor term = -0.5 * sum(square(surprise), {-2, -1}) - sum(log(diagonal(factor)), -1);
    return sum(StepStacker(loop).expanded(term), {0}) -
           Tensor(duration() * eventShape()[1]) * logSqrtTwoPi;
  }
  bool hasRsample() const override { return true; }
  Tensor draw(const Shape &batch) const override {
    const Shape all = batch + Shape{duration()};
    const Tensor first = unsqueeze(parts_.initial.family().draw(batch), -2);
    const Tensor shocks = unsqueeze(parts_.transition.family().draw(all), -2);
    Loop loop{duration(), makeStepIndex()};
    const Tensor state = makeStepValue(DType::Real, first.shape());
    const Tensor next = matmul(state, inStep(parts_.transitionMatrix, 2, loop.index)) +
                        inStep(shocks, 2, loop.index);
    loop.carries.push_back({state, first, next});
    const Tensor path = rotateAxes(StepStacker(loop).expanded(next), 1, batch.rank());
    return squeeze(matmul(path, parts_.observationMatrix), -2) +
           parts_.observation.family().draw(all);
  }

private:
  static Shape checkedBatch(const Parts &parts, const Size &duration) {
    const Tensor &f = parts.transitionMatrix, &h = parts.observationMatrix;
    if (!compatible(sidesOf("GaussianHMM", "transition_matrix", f).first(1),
                    eventShapeOf("GaussianHMM", "observation_matrix", h, 2).first(1)))
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("GaussianHMM: observation_matrix of shape {} needs a row for each of "
                              "transition_matrix, of shape {}",
                              h.shape().str(), f.shape().str()));
    return seriesBatch("GaussianHMM", parts.initial.batchShape(),
                       {{"transition_matrix", f.shape().dropLast(2)},
                        {"transition_dist", parts.transition.batchShape()},
                        {"observation_matrix", h.shape().dropLast(2)},
                        {"observation_dist", parts.observation.batchShape()}},
                       duration);
  }

  const Size &duration() const { return eventShape()[0]; }
  Size hidden() const { return parts_.transitionMatrix.size(-1); }
  /// Series that differ only in their means share their covariances.
  Shape batchOfCovariances() const {
    Shape batch = initial_.covariance.shape().dropLast(2) + Shape{1};
    for (const Tensor &matrices : {parts_.transitionMatrix, parts_.observationMatrix,
                                   transition_.covariance, observation_.covariance})
      batch = broadcastShapes(batch, matrices.shape().dropLast(2));
    return batch.dropLast(1);
  }

  Parts parts_;
  Gaussian initial_, transition_, observation_;
};

} // namespace

DiscreteHMM::DiscreteHMM(const Operand &initialLogits, const Operand &transitionLogits,
                         const Distribution &observationDist, const Size &duration)
    : Distribution(makeFamily<DiscreteHMMFamily>(initialLogits, transitionLogits, observationDist,
                                                 duration)) {}

GaussianHMM::GaussianHMM(const Distribution &initialDist, const Operand &transitionMatrix,
                         const Distribution &transitionDist, const Operand &observationMatrix,
                         const Distribution &observationDist, const Size &duration)
    : Distribution(makeFamily<GaussianHMMFamily>(
          transitionMatrix,
          GaussianHMMFamily::Parts{initialDist, transitionDist, observationDist,
                                   asReal(transitionMatrix), asReal(observationMatrix)},
          duration)) {}

} // namespace ppl
