#include "Report/Html/Figure.h"

#include "Report/Text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace ppl::detail {

namespace {

struct Tick {
  double position;
  std::string label;
};

/// At most about `most` multiples of 1, 2 or 5 times a power of ten. Long labels get more room.
std::vector<Tick> chooseTicks(const Axis &axis, double most) {
  const Range &range = axis.range;
  const double rough = range.high / most - range.low / most;
  const double power = std::pow(10, std::floor(std::log10(rough)));
  const double step = std::max(axis.leastStep, power * (rough > 5 * power   ? 10
                                                        : rough > 2 * power ? 5
                                                                            : 2));
  const double largest = std::max(std::abs(range.low), std::abs(range.high));
  if (!std::isnormal(step))
    return {};
  const int digits = std::clamp(static_cast<int>(std::log10(largest / step)) + 2, 5, 17);
  std::vector<Tick> ticks;
  const double first = std::ceil(range.low / step);
  for (int i = 0; i <= most && (first + i) * step <= range.high; ++i)
    ticks.push_back({(first + i) * step, fmt::format("{:.{}g}", (first + i) * step, digits)});
  return ticks;
}

double widestLabel(const std::vector<Tick> &ticks) {
  constexpr double pixelsPerDigit = 6.2;
  size_t widest = 0;
  for (const Tick &tick : ticks)
    widest = std::max(widest, tick.label.size());
  return pixelsPerDigit * static_cast<double>(widest);
}

bool isFinite(const Point &point) { return std::isfinite(point.x) && std::isfinite(point.y); }

} // namespace

Range &Range::include(std::span<const double> numbers) {
  for (double number : numbers)
    if (std::isfinite(number)) {
      low = std::min(low, number);
      high = std::max(high, number);
    }
  return *this;
}

Range Range::padded(double fraction) const {
  if (empty())
    return {0, 1};
  constexpr double largest = std::numeric_limits<double>::max();
  const double margin =
      low / 2 == high / 2 ? std::max(1.0, std::abs(low) / 10) : fraction * high - fraction * low;
  return {std::max(low - margin, -largest), std::min(high + margin, largest)};
}

Figure::Figure(int width, int height, const Axis &x, const Axis &y, std::string_view description)
    : x_(x.range), y_(y.range), across_{y.title.empty() ? 8.0 : 22.0, width - 10.0},
      down_{height - (x.title.empty() ? 20.0 : 36.0), 6},
      text_(fmt::format(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">)", width, height,
                        escapeHtml(description))) {
  drawAxes(x, y);
}

double Figure::left(double x) const { return across_.at(std::clamp(x_.fraction(x), 0.0, 1.0)); }
double Figure::top(double y) const { return down_.at(std::clamp(y_.fraction(y), 0.0, 1.0)); }

void Figure::drawAxes(const Axis &x, const Axis &y) {
  auto label = [&](double left, double top, std::string_view attributes, std::string_view text) {
    text_ += fmt::format(R"(<text x="{:.0f}" y="{:.0f}" {}>{}</text>)", left, top, attributes,
                         escapeHtml(abbreviate(text, 30)));
  };
  std::string grid;
  if (y.ticks) {
    const std::vector<Tick> ticks = chooseTicks(y, 5);
    across_.low += std::max(widestLabel(ticks), 26.0);
    for (const Tick &tick : ticks) {
      label(across_.low - 5, top(tick.position) + 4, R"(text-anchor="end")", tick.label);
      grid += fmt::format("M{:.0f} {:.1f}H{:.0f}", across_.low, top(tick.position), across_.high);
    }
  }
  if (x.ticks) {
    const double room = (across_.high - across_.low) / (widestLabel(chooseTicks(x, 7)) + 16);
    for (const Tick &tick : chooseTicks(x, std::clamp(room, 2.0, 7.0))) {
      label(left(tick.position), down_.low + 14, R"(text-anchor="middle")", tick.label);
      grid += fmt::format("M{:.1f} {:.0f}V{:.0f}", left(tick.position), down_.low, down_.high);
    }
  }
  path(grid, "grid");
  path(fmt::format("M{:.0f} {:.0f}H{:.0f}", across_.low, down_.low, across_.high), "axis");
  if (!x.title.empty())
    label(across_.at(0.5), down_.low + 31, R"(class="title")", x.title);
  if (!y.title.empty())
    label(-down_.at(0.5), 12, R"x(class="title" transform="rotate(-90)")x", y.title);
}

void Figure::path(std::string_view commands, std::string_view classes) {
  if (!commands.empty())
    text_ += fmt::format(R"(<path class="{}" d="{}"/>)", classes, commands);
}

void Figure::line(std::span<const Point> points, std::string_view classes) {
  std::string commands;
  bool joined = false;
  for (const Point &point : points) {
    if (isFinite(point))
      commands += fmt::format("{}{:.1f} {:.1f}", joined ? ' ' : 'M', left(point.x), top(point.y));
    joined = isFinite(point);
  }
  path(commands, classes);
}

void Figure::dots(std::span<const Point> points, std::string_view classes) {
  // A stroke of no length with round caps is the shortest way to write a dot.
  std::string commands;
  for (const Point &point : points)
    if (isFinite(point))
      commands += fmt::format("M{:.1f} {:.1f}h0", left(point.x), top(point.y));
  path(commands, classes);
}

void Figure::bars(std::span<const Point> tops, double width, double base,
                  std::string_view classes) {
  std::string commands;
  for (const Point &point : tops)
    if (isFinite(point) && point.y != base)
      commands += fmt::format("M{:.1f} {:.1f}V{:.1f}H{:.1f}V{:.1f}z", left(point.x - width / 2),
                              top(base), top(point.y), left(point.x + width / 2), top(base));
  path(commands, classes);
}

void Figure::rug(std::span<const double> positions, std::string_view classes) {
  std::string commands;
  long last = -1;
  for (double position : positions)
    if (long pixel = std::lround(left(position)); std::exchange(last, pixel) != pixel)
      commands += fmt::format("M{} {:.0f}v-7", pixel, down_.low);
  path(commands, classes);
}

} // namespace ppl::detail
