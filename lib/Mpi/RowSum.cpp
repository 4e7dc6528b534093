#include "Mpi/RowSum.h"

#include "Tensor/Graph/Node.h"
#include "Tensor/Primitives/Fault.h"

#include <algorithm>
#include <cmath>

namespace ppl::detail {

/// Roughly the cycles of a broadcast and a reduction between two ranks.
static constexpr double exchangeCycles = 10'000;

RowSum::RowSum(const Shard &shard, int threads)
    : shard_(shard), name_(RowLayout::countKey(shard.plate)) {
  size_t width = 1;
  shard.withRows([&] {
    model_ = compile(shard.rowsProgram(), shard.data(), {.strict = false, .threads = threads});
    places_.resize(model_->dimension());
    for (size_t number = 0; const std::optional<int64_t> &axis : shard.layout().sharedAxes) {
      const Layout::Entry &entry = model_->layout()[RowLayout::sharedName(number++)];
      // With an axis of rows, the rank has one run of elements in each of the whole value's.
      const size_t inRow = axis ? peekCount(entry.shape.last(entry.shape.rank() - *axis - 1)) : 0;
      const size_t own = axis ? shard.rows() * inRow : entry.size;
      const size_t all = axis ? shard.allRows() * inRow : entry.size;
      for (size_t i = 0; i < entry.size; ++i)
        places_[entry.offset + i] = width + i / own * all + shard.firstRow() * inRow + i % own;
      width += entry.size > 0 ? entry.size / own * all : 0;
    }
  });
  point_.resize(places_.size());
  gradient_.resize(places_.size());
  message_.resize(shard.ranks.from(shard.firstHolder(), width));
  sums_.resize(SlotCount + message_.size());
  cost_ = std::ranges::max(shard.ranks.fromAll(model_ ? model_->gradientCost() : 0.0)) +
          exchangeCycles * std::log2(shard.ranks.size());
}

void RowSum::addOwnRows() {
  std::ranges::fill(sums_, 0);
  if (model_) {
    for (size_t i = 0; i < places_.size(); ++i)
      point_[i] = message_[places_[i]];
    SolveTally &tally = SolveTally::ofThread();
    const SolveTally before = std::exchange(tally, {});
    try {
      sums_[Value] = model_->logDensity(point_, gradient_);
    } catch (...) {
      failure_ = std::current_exception();
      sums_[Failures] = 1;
    }
    sums_[SolverChecks] = static_cast<double>(tally.checks);
    sums_[FailedSolves] = static_cast<double>(tally.failures);
    tally = before;
    for (size_t i = 0; i < places_.size() && std::isfinite(sums_[Value]); ++i)
      sums_[SlotCount + places_[i]] = gradient_[i];
  }
  shard_.ranks.sum(sums_);
}

void RowSum::explainOwnRows() {
  // One rank's exception must not be hidden by what another finds at a point that is not finite.
  shard_.ranks.together([&] {
    if (failure_)
      std::rethrow_exception(std::exchange(failure_, nullptr));
  });
  shard_.withRows([&] { model_.value().requireFinite(point_); });
}

void RowSum::serve() {
  for (;;) {
    shard_.ranks.broadcast(message_);
    const auto command = static_cast<Command>(message_.front());
    if (command == Command::Dismiss)
      return;
    try {
      command == Command::Evaluate ? addOwnRows() : explainOwnRows();
    } catch (...) { // NOLINT(bugprone-empty-catch): the first rank throws the same.
    }
  }
}

void RowSum::command(Command command) {
  if (isDismissed_)
    throw Error(ErrorKind::BadUsage, "the whole model is used after the end of lead(), when the "
                                     "other ranks no longer serve it");
  message_.front() = static_cast<double>(command);
  shard_.ranks.broadcast(message_);
}

double RowSum::evaluate(std::span<const double> x, std::vector<double> &gradient) {
  const std::scoped_lock lock(mutex_);
  std::ranges::copy(x, message_.begin());
  command(Command::Evaluate);
  addOwnRows();
  if (sums_[Failures] > 0) {
    command(Command::Explain);
    explainOwnRows();
  }
  SolveTally::ofThread().checks += static_cast<int64_t>(sums_[SolverChecks]);
  SolveTally::ofThread().failures += static_cast<int64_t>(sums_[FailedSolves]);
  gradient.assign(sums_.begin() + SlotCount, sums_.end());
  return sums_[Value];
}

ExternalFunction RowSum::asFunction(const std::shared_ptr<RowSum> &sum) {
  // Compiled code asks for the value and for the gradient apart, in either order. One exchange
  // serves one call of each.
  struct Result {
    std::weak_ptr<RowSum> owner;
    bool servedValue = false;
    std::vector<double> x, gradient;
    double value = 0;
  };
  auto resultAt = [sum](std::span<const double> x, bool isForValue) -> const Result & {
    thread_local Result last;
    if (std::exchange(last.owner, {}).lock() == sum && last.servedValue != isForValue &&
        std::ranges::equal(last.x, x))
      return last;
    last.value = sum->evaluate(x, last.gradient);
    last.x.assign(x.begin(), x.end());
    last.servedValue = isForValue;
    last.owner = sum;
    return last;
  };
  return externalFunction(
      sum->name_, sum->message_.size(),
      [resultAt](std::span<const double> x) { return resultAt(x, true).value; },
      [resultAt](std::span<const double> x, std::span<double> slopes) {
        std::ranges::copy(resultAt(x, false).gradient, slopes.begin());
      });
}

void RowSum::explain() {
  const std::scoped_lock lock(mutex_);
  command(Command::Explain);
  explainOwnRows();
}

void RowSum::dismiss() {
  const std::scoped_lock lock(mutex_);
  command(Command::Dismiss);
  isDismissed_ = true;
}

} // namespace ppl::detail
