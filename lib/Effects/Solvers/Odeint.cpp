// One loop serves all lanes, each of which has its own time, step and place in its timetable. An
// iteration tries one step. If that is accepted, it gives at most one of the times that are asked
// for, by interpolation. A step that holds another is not kept yet, and is taken again.

#include "Effects/Solvers/Odeint.h"

#include "Effects/Solvers/Sensitivities.h"
#include "Effects/Solvers/Steppers.h"
#include "Effects/Solvers/Timetable.h"
#include "Tensor/Graph/Batching.h"
#include "ppl/Tensor/Grad.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <cmath>

namespace ppl {

using namespace detail;

namespace {

/// The default absolute tolerance: a share of the relative one at an element's peak, and a floor.
constexpr double shareAtPeak = 1e-3, leastAbsolute = 1e-14;
/// The first step, as a share of the whole span, and the shortest, as a share of the time.
constexpr double firstStep = 1e-3, shortestStep = 1e-15;
constexpr double safety = 0.9, mostGrowth = 8, mostShrinkage = 0.2;

void checkOptions(const char *name, const OdeOptions &options) {
  if (!(options.tolerance >= 1e-15 && options.tolerance < 1))
    throw Error(ErrorKind::BadUsage,
                fmt::format("the tolerance of {} is {}, but must be from 1e-15 to below 1", name,
                            options.tolerance));
  if (options.maxSteps < 1 || options.maxSteps > INT32_MAX)
    throw Error(ErrorKind::BadUsage,
                fmt::format("{} has a limit of {} steps, which must be from 1 to 2^31 - 1", name,
                            int64_t{options.maxSteps}));
  const OdeEvents &events = options.events;
  if (!events.time.defined() && (literalOf(events.amount) != 0 || events.reset.defined()))
    throw Error(ErrorKind::BadUsage, "the events of odeint have no times");
}

/// The system, with a lane for each subject even if nothing but their times tells them apart.
System systemOf(const char *name, const OdeSlope &slope, const State &initial, const Tensor &times,
                const OdeOptions &options) {
  Shape least = options.start.shape();
  for (const Tensor &own : {times, options.events.time, options.events.amount})
    if (own.defined() && own.rank() > 1)
      least = broadcastShapes(least, own.shape().last(own.rank() - 1));
  System system(name, slope, initial, least);
  Tensor last;
  for (const Tensor &subject : {options.subject, options.events.subject})
    if (subject.defined())
      last = maximum(last.defined() ? last : 0, max(bookkeeping(subject)));
  if (last.defined() && system.initial().front().rank() == 0)
    return {name, slope, initial, {Size(last + 1)}};
  return system;
}

class Integration {
public:
  Integration(const System &system, const Tensor &times, const OdeOptions &options)
      : system_(system), options_(options), layout_(system, times, options.subject),
        start_(expand(cast(options.start, DType::Real), system.lanes())) {
    const Tensor given = cast(times, DType::Real);
    times_ = layout_.table(given, HUGE_VAL, 2) +
             sum(zeroUnlessFaulty(Fault::TimeOutOfOrder, layout_.isInOrder(given, options.start)));
    const Tensor known = bookkeeping(times_);
    end_ = maximum(max(where(isFinite(known), known, -HUGE_VAL), {0}), detach(start_));
    if (options.events.time.defined())
      events_.emplace(system, options.events, options.start);
    loop_.limit = Size(int64_t{options.maxSteps}) + times_.size(0) +
                  (events_ ? events_->time.size(0) : Size(0));
    addCarries();
    beforeStep_ = nodesMade();
    buildStep();
  }

  State solve(std::optional<Fault> fault) {
    State watched = step_.error;
    watched.insert(watched.end(), step_.end.begin(), step_.end.end());
    const Sensitivities sensitivities(system_, loop_, watched, times_, norm_, beforeStep_);
    Batcher decide;
    decide.replace(norm_, detach(errorNorm(sensitivities.watched())));
    for (Carry &carry : loop_.carries)
      carry.next = decide(carry.next);

    const Tensor tuple = loop_.close();
    const Tensor isDone = !isFinite(rowAt(detach(times_), last(tuple, cursor_)));
    const Tensor isSpent = last(tuple, steps_) >= int64_t{options_.maxSteps};
    const Fault ofSteps =
        options_.method == OdeMethod::Explicit ? Fault::ExplicitSteps : Fault::ImplicitSteps;
    Tensor zero = zeroUnlessFaulty(fault.value_or(ofSteps), isDone || !isSpent) +
                  zeroUnlessFaulty(fault.value_or(Fault::NotFinite), isDone || isSpent);
    // Only a gather by the subjects shows a fit that they are groups, and which latents are theirs.
    auto bySubject = [&](const Tensor &subject) {
      const Tensor all = gather(zero, -1, withRank(subject, zero.rank()));
      return sum(reshape(all, {ones(all.shape().dropLast(1)).numel(), subject.size(0)}), {0});
    };
    const bool hasRows = options_.subject.defined();
    if (hasRows)
      zero = bySubject(options_.subject);
    else if (options_.events.subject.defined())
      zero += sum(bySubject(options_.events.subject));
    // --ppl-shard takes the sum with `zero` for the end of the solve.
    State results;
    for (const Tensor &output : outputs_) {
      const Tensor rows = layout_.rows(sensitivities.resultOf(tuple, positionOf(output)));
      results.push_back(rows + (hasRows ? padAfter(zero, 1, rows.rank() - 1) : zero));
    }
    return results;
  }

private:
  size_t positionOf(const Tensor &previous) const {
    return std::ranges::find(loop_.carries, rawNode(previous),
                             [](const Carry &carry) { return rawNode(carry.previous); }) -
           loop_.carries.begin();
  }
  Tensor last(const Tensor &tuple, const Tensor &previous) const {
    return resultOf(tuple, positionOf(previous));
  }
  void setNext(const Tensor &previous, const Tensor &next) {
    loop_.carries[positionOf(previous)].next = next;
  }

  void addCarries() {
    const Shape &lanes = system_.lanes();
    isActive_ = loop_.add(expand(isFinite(detach(times_)[0]), lanes));
    time_ = loop_.add(start_);
    length_ = loop_.add(detach(firstStep * (end_ - start_)));
    cursor_ = loop_.add(expand(0, lanes));
    steps_ = loop_.add(zeros(lanes));
    if (events_)
      eventCursor_ = loop_.add(expand(0, lanes));
    for (size_t i = 0; const Tensor &x : system_.initial()) {
      state_.push_back(loop_.add(x));
      peaks_.push_back(loop_.add(zeros(x.shape())));
      outputs_.push_back(loop_.add(zeros(Shape{times_.size(0)} + x.shape())));
      if (options_.events.duration.defined())
        inflow_.push_back(events_->inflows[i].defined() ? loop_.add(zeros(lanes)) : 0.0);
      ++i;
    }
  }

  void buildStep() {
    const bool isExact = options_.method == OdeMethod::Linear;
    const Tensor wanted = rowAt(times_, cursor_), following = rowAt(detach(times_), cursor_ + 1);
    const Tensor event = events_ ? rowAt(events_->time, eventCursor_) : Tensor();
    const Tensor farthest = isExact ? where(isActive_, wanted, time_) : end_;
    const Tensor barrier = events_ ? minimum(event, farthest) : farthest;
    const Tensor isClipped = isExact ? Tensor(true) : length_ >= barrier - time_;
    const Tensor length = where(isClipped, barrier - time_, length_);
    const Tensor arrival = where(isClipped, barrier, time_ + length);
    const Tensor reaches = wanted <= arrival, moves = reaches && length > 0;
    const Tensor share = where(moves, wanted - time_, 0.0) / where(moves, length, 1.0);
    step_ = takeStep(options_.method, {system_, time_, length, state_, inflow_, share});

    // It stands for the mean squared error in units of the tolerance, and has no derivative.
    norm_ = makeStepValue(DType::Real, system_.lanes());
    const Tensor isAccepted = isActive_ && norm_ <= 1, gives = isAccepted && reaches;
    const Tensor isRepeated = gives && following <= arrival, isKept = isAccepted && !isRepeated;
    const Tensor factor = where(isNan(norm_), mostShrinkage,
                                clamp(safety / sqrt(sqrt(sqrt(norm_))), mostShrinkage, mostGrowth));
    const Tensor proposed = detach(length) * factor;
    const Tensor next = where(isRepeated || !isActive_, length_,
                              where(isKept && isClipped, maximum(length_, proposed), proposed));
    const Tensor steps = steps_ + where(isActive_ && !isRepeated, 1.0, 0.0);
    const Tensor canGoOn = isAccepted || (!isExact && next > shortestStep * abs(time_) &&
                                          next > square(shortestStep) * (end_ - start_));
    setNext(isActive_, isActive_ && !(gives && following == HUGE_VAL) && canGoOn &&
                           steps < int64_t{options_.maxSteps});
    setNext(time_, where(isKept, arrival, time_));
    setNext(length_, next);
    setNext(cursor_, where(gives, cursor_ + 1, cursor_));
    setNext(steps_, steps);

    const State end = events_ ? afterEvent(isKept && event <= arrival) : step_.end;
    for (size_t i = 0; i < state_.size(); ++i) {
      setNext(state_[i], where(isKept, end[i], state_[i]));
      setNext(peaks_[i], detach(maximum(peaks_[i], abs(state_[i]))));
      const Tensor &output = outputs_[i];
      setNext(output, scatterAdd(output, 0, withRank(cursor_, output.rank()),
                                 unsqueeze(where(gives, step_.within[i], 0.0), 0)));
    }
  }

  State afterEvent(const Tensor &fires) {
    auto fired = [&](const Tensor &table) { return where(fires, rowAt(table, eventCursor_), 0.0); };
    setNext(eventCursor_, where(fires, eventCursor_ + 1, eventCursor_));
    State end = step_.end;
    for (size_t i = 0; i < end.size(); ++i) {
      if (events_->resets.defined())
        end[i] = where(fired(events_->resets) > 0, system_.initial()[i], end[i]);
      if (events_->jumps[i].defined())
        end[i] += fired(events_->jumps[i]);
      if (events_->inflows[i].defined())
        setNext(inflow_[i], inflow_[i] + fired(events_->inflows[i]));
    }
    return end;
  }

  /// The mean over the elements of a lane, each of which counts with all its derivatives. One of
  /// those may be as wrong as its element, beside its own relative error.
  Tensor errorNorm(const std::vector<Sensitivities::Watched> &derivatives) const {
    const double relative = options_.tolerance;
    const size_t count = state_.size();
    Tensor total = 0.0;
    double terms = 0;
    for (size_t i = 0; i < count; ++i) {
      if (literalOf(step_.error[i]) == 0) {
        total += system_.laneSum(where(isFinite(step_.end[i]), 0.0, HUGE_VAL));
        continue;
      }
      const Tensor allowed = relative * (0.5 * abs(state_[i]) + 0.5 * abs(step_.end[i])) +
                             (options_.absoluteTolerance.defined()
                                  ? options_.absoluteTolerance
                                  : relative * shareAtPeak * peaks_[i] + leastAbsolute);
      Tensor squares = square(step_.error[i] / allowed);
      terms += static_cast<double>(system_.sizeInLane(state_[i]));
      for (const auto &[own, directions] : derivatives)
        if (own[i].defined()) {
          const Tensor more = square(own[i] / (allowed + relative * abs(own[count + i])));
          squares += directions ? sum(more, {0}) : more;
        }
      total += system_.laneSum(squares);
    }
    return total * (1 / std::max(terms, 1.0));
  }

  const System &system_;
  const OdeOptions &options_;
  StopLayout layout_;
  Tensor start_, times_, end_;
  std::optional<EventTable> events_;
  WhileLoop loop_{0};
  // The placeholders of the carries.
  Tensor isActive_, time_, length_, cursor_, steps_, eventCursor_;
  State state_, peaks_, outputs_, inflow_;
  uint64_t beforeStep_ = 0;
  StepResult step_;
  Tensor norm_;
};

} // namespace

State detail::solveOde(const char *name, const OdeSlope &slope, const State &initial,
                       const Tensor &times, const OdeOptions &options, std::optional<Fault> fault) {
  checkOptions(name, options);
  const System system = systemOf(name, slope, initial, times, options);
  if (options.method == OdeMethod::Linear && (system.readsTime() || !system.isAffine()))
    throw Error(ErrorKind::BadUsage, "OdeMethod::Linear needs a function that is affine in the "
                                     "state, and does not depend on the time");
  return Integration(system, times, options).solve(fault);
}

template <>
State odeint(const OdeSlope &slope, const State &initial, const Tensor &times,
             const OdeOptions &options, std::source_location location) {
  const LocationScope scope(location);
  return solveOde("odeint", slope, initial, times, options);
}

template <>
Tensor odeint(const std::function<Tensor(const Tensor &, const Tensor &)> &slope,
              const Tensor &initial, const Tensor &times, const OdeOptions &options,
              std::source_location location) {
  const OdeSlope ofList = [&](const Tensor &time, const State &x) {
    return State{slope(time, x[0])};
  };
  return odeint(ofList, State{initial}, times, options, location).front();
}

} // namespace ppl
