#include "Effects/Solvers/Timetable.h"

#include "Tensor/Graph/Batching.h"
#include "Tensor/Primitives/Fault.h"
#include "ppl/Tensor/Grad.h"
#include "ppl/Tensor/Operations.h"

#include <fmt/core.h>

#include <cmath>

namespace ppl::detail {

StopLayout::StopLayout(const System &system, const Tensor &time, const Tensor &subject)
    : lanes_(system.lanes()), count_(time.rank() > 0 ? time.size(0) : Size(1)), length_(count_) {
  if (time.rank() == 0)
    throw Error(ErrorKind::ShapeMismatch, "the times of odeint need an axis, even for one time");
  const bool hasOwnTimes = subject.defined() || time.rank() > 1;
  if (hasOwnTimes && (lanes_.rank() == 0 || !compatible(lanes_[-1], system.initial()[0].size(-1))))
    throw Error(
        ErrorKind::ShapeMismatch,
        "systems have times of their own only if they lie along the last axis of the state, "
        "and the function of odeint keeps them apart");
  if (!subject.defined())
    return;
  if (!compatible(subject.shape(), time.shape()) || time.rank() != 1)
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("the times of odeint have shape {}, but their subjects {}",
                            time.shape().str(), subject.shape().str()));
  // --ppl-shard knows the subjects, and the layout that follows from them, by this mark.
  const Tensor lane = cast(bookkeeping(arange(lanes_[-1])[subject]), DType::Int);
  const Tensor counts = cast(scatterAdd(zeros(lanes_[-1]), 0, lane, 1.0), DType::Int);
  const Tensor place = argsort(argsort(lane)) - (cumsum(counts) - counts)[lane];
  cell_ = place * Tensor(lanes_[-1]) + lane;
  length_ = Size(max(counts));
}

Tensor StopLayout::table(const Tensor &column, const Tensor &padding, int64_t spare) const {
  const int64_t rank = lanes_.rank();
  const Tensor full = column.rank() > 0 ? column : expand(column, {count_});
  if (!compatible(full.size(0), count_))
    throw Error(ErrorKind::ShapeMismatch,
                fmt::format("a column of odeint's events has shape {}, but there are {} times",
                            full.shape().str(), describe(count_)));
  if (!cell_.defined()) {
    const Tensor own = padAfter(full, 1, rank);
    return cat({own, expand(padding, own.shape().with(0, spare))});
  }
  const Size width = lanes_[-1], length = length_ + spare;
  const Tensor row =
      cast(scatterAdd(zeros(length * width), 0, cell_, arange(count_) + 1), DType::Int);
  // The expansion states that the column is as long as the times, also where the IR leaves that
  // open.
  const Tensor padded = cat({expand(padding, {1}), expand(full, {count_})})[row];
  return padAfter(reshape(padded, {length, width}), 1, rank);
}

Tensor StopLayout::isInOrder(const Tensor &time, const Tensor &start) const {
  const Tensor all = table(bookkeeping(time), 0.0);
  const Tensor before = cat({slice(all, 0, 0, 1), slice(all, 0, 0, -1)});
  const Tensor holds = isFinite(all) && all >= before && all >= start;
  const Tensor own = cell_.defined() ? rows(expand(holds, Shape{holds.size(0)} + lanes_))
                                     : slice(holds, 0, 0, count_);
  return ppl::all(own, Axes::last(own.rank() - 1));
}

Tensor StopLayout::rows(const Tensor &table) const {
  if (!cell_.defined())
    return slice(table, 0, 0, count_);
  const int64_t own = table.rank() - 2;
  std::vector<int64_t> order{0, own + 1};
  for (int64_t axis = 1; axis <= own; ++axis)
    order.push_back(axis);
  const Tensor cells = permute(table, order);
  return reshape(cells, Shape{table.size(0) * lanes_[-1]} + cells.shape().last(own))[cell_];
}

EventTable::EventTable(const System &system, const OdeEvents &events, const Tensor &start)
    : jumps(system.initial().size()), inflows(jumps.size()) {
  const StopLayout layout(system, events.time, events.subject);
  const Tensor given = cast(events.time, DType::Real), amount = cast(events.amount, DType::Real);
  const Tensor duration = events.duration.defined() ? events.duration : 0.0;
  const bool isFixed = !(nodeOf(given).dependence & (OnLatent | OnVariable));
  const Tensor isValid = isFinite(amount) && duration >= 0 && isFinite(duration) &&
                         events.component >= 0 && events.component < std::ssize(jumps) &&
                         events.component == floor(events.component);
  time = layout.table(given, HUGE_VAL) + sum(zeroUnlessFaulty(Fault::BadEvent, isValid));
  time += sum(zeroUnlessFaulty(Fault::EventOutOfOrder,
                               isFixed ? layout.isInOrder(given, start) : time >= start));

  // An infusion is two events, of which the second takes its rate away again.
  const Tensor flows = duration > 0, rate = where(flows, amount / where(flows, duration, 1.0), 0.0);
  auto column = [&](const Tensor &first, const Tensor &second) {
    const Tensor own = layout.table(first, 0.0);
    return events.duration.defined() ? cat({own, expand(layout.table(second, 0.0), own.shape())})
                                     : own;
  };
  if (events.duration.defined()) {
    const Tensor end =
        where(layout.table(flows, false), time + layout.table(duration, 0.0), HUGE_VAL);
    time = cat({expand(time, end.shape()), end});
  }
  const Tensor order = !isFixed || events.duration.defined() ? argsort(detach(time), 0) : Tensor();
  auto sorted = [&](const Tensor &x) { return order.defined() ? gather(x, 0, order) : x; };
  time = sorted(time);
  for (int64_t i = 0; i < std::ssize(jumps); ++i) {
    const Tensor isOwn = events.component == i;
    if (literalOf(isOwn) == 0)
      continue;
    jumps[i] = sorted(column(where(isOwn && !flows, amount, 0.0), 0.0));
    if (events.duration.defined())
      inflows[i] = sorted(column(where(isOwn, rate, 0.0), where(isOwn, -rate, 0.0)));
  }
  if (events.reset.defined())
    resets = sorted(column(where(events.reset, 1.0, 0.0), 0.0));
}

Tensor rowAt(const Tensor &table, const Tensor &positions) {
  return squeeze(gather(table, 0, unsqueeze(positions, 0)), 0);
}

} // namespace ppl::detail
