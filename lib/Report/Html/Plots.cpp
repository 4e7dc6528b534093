#include "Report/Html/Plots.h"

#include "Report/Html/Figure.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ppl::detail {

namespace {

constexpr int rowHeight = 150;

std::span<const std::vector<double>> plotted(const ChainSeries &series) {
  return std::span(series).first(std::min(series.size(), plottedChains));
}

std::vector<double> sortedFinite(std::span<const std::vector<double>> chains) {
  std::vector<double> all;
  for (const std::vector<double> &chain : chains)
    std::ranges::copy_if(chain, std::back_inserter(all), [](double x) { return std::isfinite(x); });
  std::ranges::sort(all);
  return all;
}

/// The range of the numbers, less any far tails that would leave no room for the rest.
Range bulkRange(const std::vector<double> &sorted) {
  if (sorted.empty())
    return {};
  const size_t tail = sorted.size() / 100;
  const Range inner{sorted[tail], sorted[sorted.size() - 1 - tail]};
  const Range outer = inner.padded(0.4);
  return {std::max(outer.low, sorted.front()), std::min(outer.high, sorted.back())};
}

/// Calls `visit(begin, end)` for at most `most` runs of indices that together cover `count`.
void forEachRun(size_t count, size_t most, auto visit) {
  const size_t runs = std::min(count, most);
  for (size_t run = 0; run < runs; ++run)
    visit(run * count / runs, (run + 1) * count / runs);
}

/// A line through the least and the greatest of each run of values. Thinning would hide spikes.
std::vector<Point> envelope(std::span<const double> values, size_t runs, size_t first = 0) {
  std::vector<Point> points;
  forEachRun(values.size(), runs, [&](size_t begin, size_t end) {
    auto [least, greatest] = std::minmax_element(values.begin() + begin, values.begin() + end);
    if (greatest < least)
      std::swap(least, greatest);
    for (auto value : {least, greatest})
      points.push_back({static_cast<double>(first + 1 + (value - values.begin())), *value});
  });
  return points;
}

/// A Gaussian kernel estimate by Silverman's rule, per unit of Range::fraction. It is reflected at
/// the ends of the range, where the support may end too.
std::vector<Point> smoothDensity(const std::vector<double> &sorted, const Range &range) {
  constexpr int bins = 96;
  if (sorted.empty())
    return {};
  const auto count = static_cast<double>(sorted.size());
  std::vector<double> mass(bins);
  for (double value : sorted)
    if (const double at = range.fraction(value); at >= 0 && at <= 1)
      mass[std::min(static_cast<int>(at * bins), bins - 1)] += 1 / count;
  const double quartiles =
      range.fraction(sorted[sorted.size() * 3 / 4]) - range.fraction(sorted[sorted.size() / 4]);
  // The bandwidth is capped so that widely separated modes stay distinct.
  const double width = std::clamp(bins * 0.9 * quartiles / 1.34 * std::pow(count, -0.2), 1.0, 4.0);

  std::vector<Point> points;
  for (int i = 0; i < bins; ++i) {
    double sum = 0, weights = 0;
    for (int offset = -16; offset <= 16; ++offset) {
      const int j = i + offset;
      const double weight = std::exp(-0.5 * offset * offset / (width * width));
      sum += weight * mass[j < 0 ? -1 - j : j >= bins ? 2 * bins - 1 - j : j];
      weights += weight;
    }
    points.push_back({range.at((i + 0.5) / bins), bins * sum / weights});
  }
  return points;
}

Axis heightAxis(const std::vector<std::vector<Point>> &curves) {
  double highest = 0;
  for (const std::vector<Point> &curve : curves)
    for (const Point &point : curve)
      highest = std::max(highest, point.y);
  return {.range = {0, highest > 0 ? 1.05 * highest : 1}, .ticks = false};
}

/// The share of each chain's draws at each whole number of the range, side by side.
std::string frequencyPlot(const ChainSeries &series, const Range &range,
                          std::string_view description) {
  const auto chains = plotted(series);
  const double width = 0.8 / static_cast<double>(chains.size());
  std::vector<std::vector<Point>> bars(chains.size());
  for (size_t chain = 0; chain < chains.size(); ++chain)
    for (int i = 0; i <= range.high - range.low; ++i)
      bars[chain].push_back({range.low + i - 0.4 + (static_cast<double>(chain) + 0.5) * width,
                             static_cast<double>(std::ranges::count(chains[chain], range.low + i)) /
                                 static_cast<double>(chains[chain].size())});
  Figure figure(300, rowHeight, {.range = {range.low - 0.6, range.high + 0.6}, .leastStep = 1},
                heightAxis(bars), description);
  for (size_t chain = 0; chain < chains.size(); ++chain)
    figure.bars(bars[chain], width, 0, fmt::format("bar c{}", chain));
  return figure.str();
}

/// At most `most` of the points, evenly spaced.
std::vector<Point> thinned(const std::vector<Point> &points, size_t most) {
  std::vector<Point> kept;
  forEachRun(points.size(), most, [&](size_t begin, size_t) { kept.push_back(points[begin]); });
  return kept;
}

/// The draws of one axis of a pair plot. Positive ones with a long upper tail are taken in
/// the logarithm, in which the neck of a funnel shows.
struct PairAxis {
  PairAxis(ChainSeries draws, std::string_view name) : series(std::move(draws)), title(name) {
    const std::vector<double> all = sortedFinite(series);
    if (all.empty() || all.front() <= 0 ||
        all.back() - all[all.size() / 2] < 5 * (all[all.size() / 2] - all.front()))
      return;
    title = "log " + title;
    for (std::vector<double> &chain : series)
      for (double &value : chain)
        value = std::log(value);
  }

  ChainSeries series;
  std::string title;
};

} // namespace

std::string tracePlot(const ChainSeries &series, const ChainSeries &divergent,
                      std::string_view name) {
  const auto chains = plotted(series);
  Range values;
  size_t length = 2;
  for (const std::vector<double> &chain : chains) {
    values.include(chain);
    length = std::max(length, chain.size());
  }
  Figure figure(480, rowHeight, {Range{0, static_cast<double>(length)}.padded(0.01)},
                {values.padded(0.08)}, fmt::format("Trace of {}", name));
  for (size_t chain = 0; chain < chains.size(); ++chain)
    figure.line(envelope(chains[chain], 160), fmt::format("trace c{}", chain));
  std::vector<double> marks;
  for (const std::vector<double> &chain : plotted(divergent))
    for (size_t draw = 0; draw < chain.size(); ++draw)
      if (chain[draw] != 0)
        marks.push_back(static_cast<double>(draw + 1));
  std::ranges::sort(marks);
  figure.rug(marks, "rug");
  return figure.str();
}

std::string densityPlot(const ChainSeries &series, std::string_view name) {
  const std::string description = fmt::format("Distribution of {}", name);
  const auto chains = plotted(series);
  const std::vector<double> all = sortedFinite(chains);
  auto isWhole = [](double x) { return x == std::floor(x) && std::abs(x) < 1e9; };
  if (!all.empty() && all.back() - all.front() <= 30 && std::ranges::all_of(all, isWhole))
    return frequencyPlot(series, {all.front(), all.back()}, description);

  const Range range = bulkRange(all).padded(0);
  std::vector<std::vector<Point>> curves;
  for (const std::vector<double> &chain : chains)
    curves.push_back(smoothDensity(sortedFinite({&chain, 1}), range));
  Figure figure(300, rowHeight, {range.padded()}, heightAxis(curves), description);
  for (size_t chain = 0; chain < curves.size(); ++chain)
    figure.line(curves[chain], fmt::format("curve c{}", chain));
  return figure.str();
}

std::string rankPlot(const ChainSeries &series, std::string_view name) {
  constexpr size_t bins = 20;
  // The height of a bar if the ranks are uniform. Each chain's row has a height of 1.
  constexpr double even = 0.45;
  const auto chains = plotted(series);
  const std::vector<double> all = sortedFinite(series);
  const auto total = static_cast<double>(all.size());
  Figure figure(260, rowHeight, {.range = {0, bins}, .ticks = false},
                {.range = {0, static_cast<double>(chains.size())}, .ticks = false},
                fmt::format("Ranks of {} by chain", name));
  for (size_t chain = 0; chain < chains.size(); ++chain) {
    std::vector<double> shares(bins);
    const std::vector<double> own = sortedFinite(chains.subspan(chain, 1));
    for (double value : own) {
      // Equal draws share the ranks that they span.
      const auto tied = std::ranges::equal_range(all, value);
      const double low = static_cast<double>(tied.begin() - all.begin()) * bins / total;
      const double high = static_cast<double>(tied.end() - all.begin()) * bins / total;
      for (double bin = std::floor(low); bin < high; ++bin)
        shares[static_cast<size_t>(bin)] += (std::min(high, bin + 1) - std::max(low, bin)) /
                                            (high - low) / static_cast<double>(own.size());
    }
    const auto base = static_cast<double>(chains.size() - 1 - chain);
    std::vector<Point> tops;
    for (size_t bin = 0; bin < bins; ++bin)
      tops.push_back(
          {static_cast<double>(bin) + 0.5, base + std::min(even * bins * shares[bin], 0.95)});
    figure.bars(tops, 0.88, base, fmt::format("bar c{}", chain));
    figure.line(std::vector<Point>{{0, base + even}, {bins, base + even}}, "even");
  }
  return figure.str();
}

std::string energyPlot(const ChainSeries &energy) {
  ChainSeries centred = energy, changes;
  for (std::vector<double> &chain : centred) {
    const double mean =
        std::accumulate(chain.begin(), chain.end(), 0.0) / static_cast<double>(chain.size());
    changes.emplace_back();
    for (size_t draw = 1; draw < chain.size(); ++draw)
      changes.back().push_back(chain[draw] - chain[draw - 1]);
    for (double &value : chain)
      value -= mean;
  }
  const std::vector<double> levels = sortedFinite(centred), steps = sortedFinite(changes);
  const Range range = Range().include(levels).include(steps).padded();
  const std::vector curves{smoothDensity(levels, range), smoothDensity(steps, range)};
  Figure figure(520, 220, {range, "energy"}, heightAxis(curves), "Energy and its changes");
  for (size_t i = 0; i < curves.size(); ++i) {
    std::vector<Point> outline = curves[i];
    outline.insert(outline.begin(), {range.low, 0});
    outline.push_back({range.high, 0});
    figure.line(outline, fmt::format("area c{}", i));
  }
  return figure.str();
}

std::string pairPlot(const ChainSeries &xDraws, const ChainSeries &yDraws,
                     const ChainSeries &divergent, std::string_view xName, std::string_view yName) {
  const auto [x, xTitle] = PairAxis(xDraws, xName);
  const auto [y, yTitle] = PairAxis(yDraws, yName);
  std::vector<Point> plain, marked;
  Range across, up;
  for (size_t chain = 0; chain < x.size(); ++chain) {
    across.include(x[chain]);
    up.include(y[chain]);
    for (size_t draw = 0; draw < x[chain].size(); ++draw)
      (!divergent.empty() && divergent[chain][draw] != 0 ? marked : plain)
          .push_back({x[chain][draw], y[chain][draw]});
  }
  Figure figure(340, 250, {across.padded(), xTitle}, {up.padded(), yTitle},
                fmt::format("{} against {}", yName, xName));
  figure.dots(thinned(plain, 1000), "dots c0");
  figure.dots(thinned(marked, 300), "divergent");
  return figure.str();
}

std::string elboPlot(std::span<const double> elbo, size_t first) {
  const std::span<const double> shown = elbo.subspan(first);
  std::vector<Point> means;
  forEachRun(shown.size(), 60, [&](size_t begin, size_t end) {
    means.push_back({static_cast<double>(2 * first + begin + end + 1) / 2,
                     std::accumulate(shown.begin() + begin, shown.begin() + end, 0.0) /
                         static_cast<double>(end - begin)});
  });
  const Range steps{static_cast<double>(first), static_cast<double>(elbo.size())};
  const Range values = bulkRange(sortedFinite(ChainSeries{{shown.begin(), shown.end()}}));
  Figure figure(520, 240, {steps.padded(0.01), "step"}, {values.padded(), "ELBO"},
                "The ELBO by step");
  figure.line(envelope(shown, 400, first), "trace faint c0");
  figure.line(means, "curve c0");
  return figure.str();
}

} // namespace ppl::detail
