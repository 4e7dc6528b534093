#include "Inference/Runs/ChainRecord.h"

#include <algorithm>

namespace ppl::detail {
namespace {

/// A sink gets a batch at the end of a block, or after so many leapfrog steps.
constexpr int64_t sinkSteps = 2048;
/// Without a sink, points are batched up to these limits, so that sampling is seldom interrupted.
constexpr int64_t mostCoordinates = int64_t{1} << 16;
constexpr int64_t mostPoints = 1024;

/// Calls `visit(part, name)` for the statistics of a chain, and then for its sites.
void forEachName(const Draws::Chain &chain, auto visit) {
  for (Data Draws::Chain::*part : {&Draws::Chain::statistics, &Draws::Chain::values})
    for (const std::string &name : (chain.*part).keys())
      visit(part, name);
}

} // namespace

ChainRecord::ChainRecord(const DrawMaker &maker, const ResumeOptions &options, Draws::Chain &chain,
                         uint64_t seed)
    : maker_(maker), options_(options), chain_(chain), seed_(seed), state_(*chain.state),
      latest_(*state_.bookmark), batchSize_(maker.block()) {
  const RunSettings &run = *state_.run;
  const int64_t dimension = std::ssize(latest_.position);
  // Keep batches small if summed-out sites are drawn: that is slow, and would delay a stop.
  if (!options.sink.drawn && !maker.drawsSummedOut())
    batchSize_ *=
        std::max<int64_t>(std::min(mostCoordinates / dimension, mostPoints) / batchSize_, 1);
  points_.reserve(batchSize_ * dimension);
  transitions_.reserve(batchSize_);
  if (!maker.empty().omitted.empty() && latest_.draws == 0)
    latest_.means = latest_.squares = std::vector<double>(dimension);
  if (!options.retain)
    return;

  std::vector<Shape> shapes;
  int64_t elements = 0;
  forEachName(maker.empty(), [&](auto part, const std::string &name) {
    const Tensor none = (maker.empty().*part).given(name);
    elements += peekCount(shapes.emplace_back(none.shape().last(none.rank() - 1)));
  });
  forEachName(maker.empty(), [&](auto part, const std::string &name) {
    const Tensor earlier = (chain.*part).given(name);
    buffers_.emplace_back(earlier.dtype(), shapes[buffers_.size()],
                          DrawBuffer::reservable(run.draws, elements));
    buffers_.back().rows(0, state_.draws);
  });
  // All memory is allocated now, so each earlier tensor can be released as soon as it is copied.
  auto buffer = buffers_.begin();
  forEachName(maker.empty(), [&](auto part, const std::string &name) {
    buffer++->set(0, (chain.*part).given(name));
    (chain.*part).set(name, (maker.empty().*part).given(name));
  });
}

void ChainRecord::add(const Sampler &sampler, const Coordinates &coordinates, uint64_t noise,
                      Transition transition) {
  const std::span<const double> moved(sampler.position(), sampler.dimension());
  const std::vector<double> &position = latest_.position;
  transition.logDensity -= coordinates.restore(moved, noise, latest_.position);
  if (coordinates.transport())
    latest_.rewritten.assign(moved.begin(), moved.end());
  const auto count = static_cast<double>(++latest_.draws);
  latest_.logDensity = transition.logDensity;
  latest_.randomPosition = sampler.randomPosition();
  for (size_t i = 0; i < latest_.means.size(); ++i) {
    const double deviation = position[i] - latest_.means[i];
    latest_.means[i] += deviation / count;
    latest_.squares[i] += deviation * (position[i] - latest_.means[i]);
  }
  if (latest_.draws <= state_.draws)
    return;

  points_.insert(points_.end(), position.begin(), position.end());
  transitions_.push_back(transition);
  steps_ += transition.steps * state_.run->thin;
  if (latest_.draws % batchSize_ == 0 || (options_.sink.drawn && steps_ >= sinkSteps))
    flush();
}

void ChainRecord::flush() {
  std::exception_ptr error;
  try {
    const int64_t count = std::ssize(transitions_), block = maker_.block();
    for (int64_t begin = 0, end = 0; begin < count; begin = end) {
      end = std::min(count, begin + block - state_.draws % block);
      makeDraws(begin, end);
    }
  } catch (...) {
    error = std::current_exception();
  }
  points_.clear();
  transitions_.clear();
  steps_ = 0;
  if (error)
    std::rethrow_exception(error);
}

/// Makes the draws of the pending points from `begin` to below `end`.
void ChainRecord::makeDraws(int64_t begin, int64_t end) {
  const size_t dimension = latest_.position.size(), count = end - begin;
  Draws::Chain batch;
  try {
    batch =
        maker_.make(state_.draws, std::span(points_).subspan(begin * dimension, count * dimension),
                    std::span(transitions_).subspan(begin, count), seed_);
  } catch (...) {
    for (int64_t row = begin; count > 1 && row < end; ++row)
      makeDraws(row, row + 1);
    throw;
  }
  auto after = std::make_shared<ChainState>(state_);
  after->draws += end - begin;
  if (after->draws == latest_.draws)
    after->bookmark = latest_;
  batch.state = after;

  // The state counts a draw only once it is safe: stored in memory, or else accepted by the sink.
  if (options_.retain) {
    store(batch);
    state_ = *after;
  }
  if (options_.sink.drawn)
    options_.sink.drawn(state_.chain, batch);
  if (!options_.retain)
    state_ = *after;
}

void ChainRecord::store(const Draws::Chain &batch) {
  auto buffer = buffers_.begin();
  forEachName(batch, [&](auto part, const std::string &name) {
    buffer++->set(state_.draws, (batch.*part).given(name));
  });
}

void ChainRecord::close() {
  if (latest_.draws <= state_.draws)
    state_.bookmark = latest_;
  chain_.state = std::make_shared<ChainState>(state_);
  if (!options_.retain)
    return;
  auto buffer = buffers_.begin();
  forEachName(maker_.empty(), [&](auto part, const std::string &name) {
    (chain_.*part).set(name, buffer++->take(state_.draws));
  });
}

} // namespace ppl::detail
