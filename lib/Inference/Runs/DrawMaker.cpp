#include "Inference/Runs/DrawMaker.h"

#include "Inference/SummedOutDraws.h"
#include "Tensor/Failure.h"
#include "Tensor/Graph/Node.h"
#include "Tensor/Primitives/Fault.h"
#include "ppl/Tensor/Shaping.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace ppl::detail {
namespace {

constexpr int64_t mostDrawsInBlock = 64;
constexpr int64_t mostElementsInBlock = int64_t{1} << 16;

template <class Element, class Member>
Tensor column(std::span<const Transition> transitions, Member Transition::*member) {
  std::vector<Element> elements(transitions.size());
  std::ranges::transform(transitions, elements.begin(), member);
  return tensor(elements);
}

Data statisticsOf(std::span<const Transition> all, bool hasSolver) {
  Data columns{{"lp__", column<double>(all, &Transition::logDensity)},
               {"accept_stat__", column<double>(all, &Transition::acceptance)},
               {"stepsize__", column<double>(all, &Transition::stepSize)},
               {"treedepth__", column<int64_t>(all, &Transition::depth)},
               {"n_leapfrog__", column<int64_t>(all, &Transition::steps)},
               {"divergent__", column<int64_t>(all, &Transition::divergent)},
               {"energy__", column<double>(all, &Transition::energy)}};
  if (hasSolver)
    columns.set("failed_solves__", column<int64_t>(all, &Transition::failedSolves));
  return columns;
}

/// Throws unless the density has given a row for each point.
Data constrained(const Density &density, const Tensor &points) {
  const Data sites = density.constrainRows(points);
  for (const std::string &name : sites.keys())
    if (const Tensor rows = sites.given(name); rows.rank() == 0 || rows.size(0) != points.size(0))
      throw Error(ErrorKind::ShapeMismatch,
                  fmt::format("'{}' has shape {}, but its first axis must be the {} points", name,
                              rows.shape().str(), points.size(0).peek()));
  return sites;
}

} // namespace

DrawMaker::DrawMaker(const Density &density, const FitRecord &record, const RunSettings &run,
                     std::span<const double> point)
    : density_(density), dimension_(point.size()), thin_(run.thin) {
  const Tensor points = tensor(point, {1, dimension_});
  Data sites = constrained(density, points);
  // The fingerprint evaluates the density, which shows whether that solves any equation.
  const int64_t checks = SolveTally::ofThread().checks;
  fingerprint_ = Fingerprint::of(density, record, point, sites);
  hasSolver_ = SolveTally::ofThread().checks > checks;
  empty_.statistics = statisticsOf({}, hasSolver_);
  Philox seeds(0);
  const Data summedOut =
      drawSummedOutRows(density, points, seeds,
                        run.drawSummedOut ? std::nullopt : std::optional(record.sharedSites()));
  sites.merge(summedOut);
  for (const std::string &name : run.keep)
    if (!sites.contains(name))
      throw Error(ErrorKind::UnknownSite,
                  fmt::format("'{}' is to be kept, but the run draws no such site{}", name,
                              suggestNearest(name, sites.keys())));

  std::vector<std::string> keptSummedOut;
  auto elements = static_cast<int64_t>(dimension_);
  for (const std::string &name : sites.keys()) {
    const Tensor row = valueOf(sites.given(name));
    elements += peekCount(row.shape());
    if (!run.keep.empty() && !std::ranges::binary_search(run.keep, name)) {
      empty_.omitted.push_back(name);
      continue;
    }
    empty_.values.set(name, slice(row, 0, 0, 0));
    if (summedOut.contains(name))
      keptSummedOut.push_back(name);
  }
  summedOut_ = std::move(keptSummedOut);
  block_ = static_cast<int64_t>(std::bit_floor<uint64_t>(
      std::clamp<int64_t>(mostElementsInBlock / elements, 1, mostDrawsInBlock)));
}

Draws::Chain DrawMaker::make(int64_t first, std::span<const double> points,
                             std::span<const Transition> transitions, uint64_t seed) const {
  const int64_t count = std::ssize(transitions), place = first % block_;
  auto point = [&](int64_t row) { return points.subspan(row * dimension_, dimension_); };
  // Rows of the block that belong to other draws are filled with the nearest of the given points.
  const Data block =
      constrained(density_, makeConstant(DType::Real, {block_, dimension_}, [&](Element *out) {
                    for (int64_t row = 0; row < block_; ++row)
                      for (double x : point(std::clamp<int64_t>(row - place, 0, count - 1)))
                        out++->real = x;
                  }));
  // Each iteration has its own seed, so a thinned run's draws are a subset of an unthinned run's.
  Philox seeds(seed, (first + 1) * thin_ - 1);
  const Data summedOut =
      drawSummedOutRows(density_, tensor(points, {count, dimension_}), seeds, summedOut_, thin_);

  Draws::Chain batch{.statistics = statisticsOf(transitions, hasSolver_)};
  for (const std::string &name : empty_.values.keys())
    if (summedOut.contains(name)) {
      batch.values.set(name, summedOut.given(name));
    } else {
      const Tensor rows = valueOf(block.given(name));
      batch.values.set(name, count == block_ ? rows : slice(rows, 0, place, place + count));
    }
  return batch;
}

} // namespace ppl::detail
