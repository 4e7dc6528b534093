#pragma once

// A change of coordinates that makes a density easier to sample. The compiler makes one from the
// model's graph (Dialect/PPL/Transforms/Coordinates), and warm-up fits its coefficients
// (Inference/Coordinates).

#include <cstdint>
#include <string>
#include <vector>

namespace ppl::detail {

/// Latents whose coordinates follow the others. It takes all of the density but their prior to be
///
///     weight * (slopeᵀ u - uᵀ curvature u / 2)
///
/// for each group, where u is what the model makes of the latents before the data sees them. The
/// change is exact for any slope, and for any curvature that has no negative eigenvalue.
struct ChartLayout {
  size_t size() const { return groups * width; }

  // Where its coefficients are.
  size_t curvatureAt() const { return firstCoefficient; }
  size_t slopeAt() const { return curvatureAt() + size() * width; }
  size_t extraAt() const { return slopeAt() + size(); }
  size_t coefficientsEnd() const { return extraAt() + (extra == Extra::None ? 0 : size()); }

  // Where its readings are in a survey: the weight, u, the slope of the rest of the density by u,
  // the rounding error of that slope, and two arrays from which the extra coefficient is fitted.
  size_t weightReading() const { return firstReading; }
  size_t linkReading() const { return firstReading + 1; }
  size_t slopeReading() const { return linkReading() + size(); }
  size_t roundingReading() const { return slopeReading() + size(); }
  size_t extraReading() const { return roundingReading() + size(); }
  size_t readingsEnd() const { return extraReading() + (extra == Extra::None ? 0 : 2 * size()); }

  /// A further coefficient for each element, which is the ratio of the sums of its two readings.
  enum class Extra : uint8_t {
    None,
    /// The precision of the normal law that stands for a standardised prior of another family.
    Precision,
    /// The point at which a series with nonlinear steps is taken to be linear.
    Reference,
  };

  Extra extra = Extra::None;
  /// The curvature has a square matrix of this width for each group.
  size_t groups = 0, width = 1;
  size_t firstCoordinate = 0, firstCoefficient = 0, firstReading = 0;
};

struct TransportLayout {
  /// Those for evidence of unit precision round zero, under which a z near 0 is a q near 0.
  std::vector<double> firstCoefficients() const {
    std::vector<double> first(coefficients);
    for (const ChartLayout &chart : charts)
      for (size_t i = 0; i < chart.size(); ++i) {
        first[chart.curvatureAt() + i * chart.width + i % chart.width] = 1;
        if (chart.extra == ChartLayout::Extra::Precision)
          first[chart.extraAt() + i] = 1;
      }
    return first;
  }

  /// The number of new coordinates, and of the latents that are integrated out.
  size_t dimension = 0, integrated = 0;
  size_t coefficients = 0, readings = 0;
  /// A chart depends only on those before it.
  std::vector<ChartLayout> charts;
  /// The few coordinates that have no chart, such as the scales that the charts follow.
  std::vector<size_t> loose;
  /// Each rewrite, in a sentence. There are none if the coordinates stay as they are.
  std::vector<std::string> notes;
};

/// The three functions of a change of coordinates, between a density's q and the new z. Each takes
/// its inputs one after another in one array. Any number of threads may call them at once.
class Transport {
public:
  virtual ~Transport() = default;

  virtual const TransportLayout &layout() const = 0;
  /// From (z, coefficients), the log density of z and its gradient.
  virtual double logDensity(const double *inputs, double *gradient) const = 0;
  /// From (z, coefficients, standard normal noise for the integrated latents), writes q. Returns
  /// the log density of z less that of q.
  virtual double restore(const double *inputs, double *q) const = 0;
  /// From (q, coefficients, the gradient by z), writes z and then the readings of each chart. Only
  /// the readings depend on the gradient.
  virtual void survey(const double *inputs, double *outputs) const = 0;
  /// See Density::gradientCost().
  virtual double gradientCost() const = 0;
};

} // namespace ppl::detail
