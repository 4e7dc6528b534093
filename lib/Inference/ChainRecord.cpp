#include "Inference/ChainRecord.h"

#include "Inference/SummedOut.h"
#include "ppl/Tensor/Shaping.h"

#include <algorithm>

namespace ppl::detail {
namespace {

/// A sink gets a batch at so many draws or leapfrog steps, whichever comes first.
constexpr size_t sinkDraws = 64;
constexpr int64_t sinkSteps = 2048;
/// Otherwise only memory limits a batch.
constexpr size_t mostCoordinates = size_t{1} << 20;

template <class Element, class Member>
Tensor column(const std::vector<Transition> &transitions, Member Transition::*member) {
  std::vector<Element> elements(transitions.size());
  std::ranges::transform(transitions, elements.begin(), member);
  return tensor(elements);
}

Data statisticsOf(const std::vector<Transition> &all) {
  return {{"lp__", column<double>(all, &Transition::logDensity)},
          {"accept_stat__", column<double>(all, &Transition::acceptance)},
          {"stepsize__", column<double>(all, &Transition::stepSize)},
          {"treedepth__", column<int64_t>(all, &Transition::depth)},
          {"n_leapfrog__", column<int64_t>(all, &Transition::steps)},
          {"divergent__", column<int64_t>(all, &Transition::divergent)},
          {"energy__", column<double>(all, &Transition::energy)}};
}

/// Joins the entries that have the same key, along their first axis.
Data join(const std::vector<Data> &parts) {
  if (parts.size() == 1)
    return parts.front();
  Data whole;
  if (parts.empty())
    return whole;
  for (const std::string &key : parts.front().keys()) {
    std::vector<Tensor> entries;
    for (const Data &part : parts)
      entries.push_back(part.given(key));
    whole.set(key, cat(entries));
  }
  return whole;
}

} // namespace

ChainRecord::ChainRecord(const Density &density, const NutsOptions &options, const FitRecord &fit,
                         int chain, uint64_t seed)
    : density_(density), options_(options),
      summedOut_(options.drawSummedOut ? std::nullopt : std::optional(fit.sharedSites())),
      chain_(chain), dimension_(density.dimension()),
      batchSize_(std::max<size_t>(mostCoordinates / dimension_, 1)), seeds_(seed) {
  // Summed-out sites are drawn point by point, and a stop should not wait for many.
  if (options.sink.drawn || !summedOut_ || !summedOut_->empty())
    batchSize_ = std::min(batchSize_, sinkDraws);
  batchSize_ = std::min(batchSize_, static_cast<size_t>(options.draws));
  points_.reserve(batchSize_ * dimension_);
  transitions_.reserve(batchSize_);
}

void ChainRecord::add(const double *position, const Transition &transition) {
  points_.insert(points_.end(), position, position + dimension_);
  transitions_.push_back(transition);
  steps_ += transition.steps;
  if (transitions_.size() == batchSize_ || (options_.sink.drawn && steps_ >= sinkSteps))
    flush();
}

void ChainRecord::flush() {
  const size_t rows = transitions_.size();
  const Tensor points = tensor(points_, {rows, dimension_});
  Draws::Chain batch{.statistics = statisticsOf(transitions_),
                     .values = density_.constrainRows(points)};
  batch.values.merge(drawSummedOutRows(density_, points, seeds_, summedOut_));
  if (options_.sink.drawn)
    options_.sink.drawn(chain_, batch);
  values_.push_back(std::move(batch.values));
  statistics_.push_back(std::move(batch.statistics));
  points_.clear();
  transitions_.clear();
  steps_ = 0;
}

Draws::Chain ChainRecord::finish() {
  if (!transitions_.empty())
    flush();
  return {.statistics = join(statistics_), .values = join(values_)};
}

} // namespace ppl::detail
