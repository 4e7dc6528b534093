#pragma once

// A small drawing in SVG with two axes. The page's style sheet gives its classes their looks.

#include <limits>
#include <span>
#include <string>
#include <vector>

namespace ppl::detail {

/// The extent of an axis.
struct Range {
  /// Widens the range to hold the numbers that are finite.
  Range &include(std::span<const double> numbers);
  /// A range with a margin on both sides, and so with some width even if this has none.
  Range padded(double fraction = 0.04) const;
  bool empty() const { return low > high; }
  /// 0 at `low` and 1 at `high`.
  double fraction(double number) const { return (number / 2 - low / 2) / (high / 2 - low / 2); }
  double at(double fraction) const { return low * (1 - fraction) + high * fraction; }

  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
};

struct Point {
  double x, y;
};

struct Axis {
  Range range;
  /// The axis's title, as plain text.
  std::string title = {};
  bool ticks = true;
  /// The least distance between ticks.
  double leastStep = 0;
};

/// Marks are given in the units of the axes. One that is not finite is left out, and one beyond an
/// axis is drawn at its end.
class Figure {
public:
  /// `description` is plain text for those who cannot see the figure.
  Figure(int width, int height, const Axis &x, const Axis &y, std::string_view description);

  void line(std::span<const Point> points, std::string_view classes);
  void dots(std::span<const Point> points, std::string_view classes);
  /// Bars from `base` up to each point, centred on it.
  void bars(std::span<const Point> tops, double width, double base, std::string_view classes);
  /// Short strokes along the lower edge.
  void rug(std::span<const double> positions, std::string_view classes);

  std::string str() const { return text_ + "</svg>"; }

private:
  double left(double x) const;
  double top(double y) const;
  void drawAxes(const Axis &x, const Axis &y);
  void path(std::string_view commands, std::string_view classes);

  Range x_, y_;
  /// The edges of the area inside the axes, in pixels.
  Range across_, down_;
  std::string text_;
};

} // namespace ppl::detail
